// The twin of profile.py. Both are tested against the same vectors.
import { expandHome, matches, normalPath } from './globs.mjs'

export const CATEGORIES = ['skills', 'agents', 'instructions', 'tools']

// Claude Code offers these whenever it needs them, and a session breaks if they are refused.
const HOST_TOOLS = ['ToolSearch', 'StructuredOutput', 'EndConversation']

function isObject(value) {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function parseObject(text) {
  if (text.startsWith('\ufeff')) throw new Error('it starts with a byte-order mark; save it as plain UTF-8')
  if (text.includes('\0')) throw new Error('it is not saved as UTF-8')
  let value
  try {
    value = JSON.parse(text)
  } catch (error) {
    throw new Error(`it is not valid JSON (${error.message})`)
  }
  if (!isObject(value)) throw new Error('it must be a JSON object')
  return value
}

export function parseRepoFile(text) {
  const file = parseObject(text)
  const extra = Object.keys(file).find((key) => key !== 'profile')
  if (extra !== undefined) throw new Error(`unknown key "${extra}": a repo can only name a profile`)
  if (typeof file.profile !== 'string' || !/^[A-Za-z0-9][\w-]{0,63}$/.test(file.profile)) {
    throw new Error('a profile name is 1 to 64 letters, digits, _ or -, and starts with a letter or digit')
  }
  return file.profile
}

function parseRule(category, rule) {
  if (!CATEGORIES.includes(category)) throw new Error(`unknown key "${category}": use ${CATEGORIES.join(', ')}`)
  const modes = isObject(rule) ? Object.keys(rule) : []
  if (modes.length !== 1 || !['allow', 'deny'].includes(modes[0])) {
    throw new Error(`"${category}" must hold exactly one of "allow" and "deny"`)
  }
  const patterns = rule[modes[0]]
  if (!Array.isArray(patterns) || patterns.some((pattern) => typeof pattern !== 'string')) {
    throw new Error(`"${category}.${modes[0]}" must be a list of strings`)
  }
  return { mode: modes[0], patterns }
}

export class Profile {
  constructor(text, claudeHome) {
    const entries = Object.entries(parseObject(text))
    this.rules = Object.fromEntries(entries.map(([category, rule]) => [category, parseRule(category, rule)]))
    this.claudeHome = claudeHome
  }

  // The patterns that match an item, which may go by several names.
  matching(category, names) {
    const fits = (pattern, name) =>
      category === 'instructions'
        ? matches(expandHome(pattern, this.claudeHome), normalPath(name))
        : matches(pattern, name)
    return (this.rules[category]?.patterns ?? []).filter((pattern) => names.some((name) => fits(pattern, name)))
  }

  isOff(category, names) {
    const rule = this.rules[category]
    if (!rule || (category === 'tools' && HOST_TOOLS.includes(names[0]))) return false
    const isMatched = this.matching(category, names).length > 0
    return rule.mode === 'allow' ? !isMatched : isMatched
  }
}
