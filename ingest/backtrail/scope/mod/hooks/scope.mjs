// One conversation's profile, and what it has kept and turned off so far.
import { splitSkillListing } from './listing.mjs'
import { normalPath } from './globs.mjs'
import { CATEGORIES } from './profile.mjs'

export const REPO_SOURCE = 'projectSettings'

// The terminal cuts a long line of the log short.
const NAMES_IN_A_LINE = 25

function inLines(names) {
  return names.length ? [names.slice(0, NAMES_IN_A_LINE).join(', '), ...inLines(names.slice(NAMES_IN_A_LINE))] : []
}

export class Scope {
  constructor({ name, profile, profileFile, repoFile }) {
    Object.assign(this, { name, profile, profileFile, repoFile })
    this.seen = Object.fromEntries(CATEGORIES.map((category) => [category, new Map()]))
    this.notes = new Set()
  }

  covers(category) {
    return category in this.profile.rules
  }

  judge(category, names, { isOwn = false, isImportedByOff = false } = {}) {
    return { names, isOwn, isOff: !isOwn && (isImportedByOff || this.profile.isOff(category, names)) }
  }

  keeps(category, names, facts) {
    const item = this.judge(category, names, facts)
    this.seen[category].set(names[0], item)
    return !item.isOff
  }

  // The host's own list stands in for the listing before the first prompt, and in a resumed conversation.
  judgeSkills(hostSkills) {
    return hostSkills.map(({ name, source }) => this.judge('skills', [name], { isOwn: source === REPO_SOURCE }))
  }

  // An item that was offered or withheld earlier. Its listed name goes before another item's alias.
  recall(category, name) {
    const seen = this.seen[category]
    return seen.get(name) ?? [...seen.values()].find(({ names }) => names.includes(name))
  }

  reason(kind, name) {
    return `The ${kind} "${name}" is off in this repo: scope profile "${this.name}" does not keep it.`
  }

  isSkillOff({ skill, source, frontmatter, pluginName }) {
    if (source === REPO_SOURCE) return false
    const alias = frontmatter?.name ? [pluginName, frontmatter.name].filter(Boolean).join(':') : skill
    return this.recall('skills', skill)?.isOff ?? this.profile.isOff('skills', [skill, alias])
  }

  filterSkills(text, skills) {
    const listing = splitSkillListing(text, skills)
    if (!listing) {
      this.notes.add('A skill listing was not recognised, and went to the model unchanged.')
      return text
    }
    const kept = listing.entries.filter(({ names, source }) =>
      this.keeps('skills', names, { isOwn: source === REPO_SOURCE }),
    )
    return kept.length ? [listing.heading, ...kept.map((entry) => entry.text)].join('\n') : null
  }

  // Under a heading that names ToolSearch, a line is `Name` or `Name: hint`. Other paragraphs are about servers.
  filterDeferredTools(text) {
    const paragraphs = text.split('\n\n').flatMap((paragraph) => {
      const [heading, ...lines] = paragraph.split('\n')
      if (!heading.includes('ToolSearch') || !lines.length) return [paragraph]
      const kept = lines.filter((line) => {
        const [name] = line.split(': ')
        return !/^\S+$/.test(name) || this.keeps('tools', [name])
      })
      return kept.length ? [[heading, ...kept].join('\n')] : []
    })
    return paragraphs.join('\n\n') || null
  }

  filterInstructions(files) {
    if (!files) {
      this.notes.add('The instruction files were not listed, and went to the model unchanged.')
      return files
    }
    const userFiles = new Map(files.filter(({ kind }) => kind === 'user').map((file) => [file.path, file]))
    const importers = ({ parent }, found = []) =>
      !parent || found.includes(parent) ? found : importers(userFiles.get(parent) ?? {}, [...found, parent])
    return files.filter((file) =>
      this.keeps('instructions', [file.path], {
        isOwn: file.kind !== 'user',
        isImportedByOff: importers(file).some((path) => this.profile.isOff('instructions', [path])),
      }),
    )
  }

  // A rule with `paths` is loaded later, when Claude first reads a file that it applies to.
  filterLateRule(text) {
    const path = /^Contents of (.+):\n/.exec(text)?.[1]
    if (!path) return text
    const isOwn = !normalPath(path).startsWith(`${normalPath(this.profile.claudeHome)}/rules/`)
    return this.keeps('instructions', [path], { isOwn }) ? text : null
  }

  report(hostSkills) {
    const itemsOf = (category) =>
      category === 'skills' && !this.seen.skills.size ? this.judgeSkills(hostSkills) : [...this.seen[category].values()]
    return [
      `Profile "${this.name}" (${this.profileFile}), chosen by ${this.repoFile}`,
      ...CATEGORIES.flatMap((category) => this.reportOn(category, itemsOf(category))),
      ...this.notes,
      `To undo: delete ${this.repoFile}, then /clear.`,
    ]
  }

  reportOn(category, items) {
    if (!this.covers(category)) return [`${category}: not in the profile`]
    if (!items.length) return [`${category}: none seen yet; ask again after a prompt`]
    const { mode, patterns } = this.profile.rules[category]
    const counted = items.filter(({ isOwn }) => !isOwn || category === 'skills')
    const matched = new Set(counted.flatMap(({ names }) => this.profile.matching(category, names)))
    const off = items.filter(({ isOff }) => isOff).map(({ names }) => names[0])
    const kept = items.filter(({ isOff }) => !isOff).map(({ names }) => names[0])
    const unmatched = patterns.filter((pattern) => !matched.has(pattern))
    const lists = { off, kept: mode === 'allow' ? kept : [], 'matched nothing': unmatched }
    return [
      `${category} (${mode}): ${off.length} off, ${kept.length} kept`,
      ...Object.entries(lists).flatMap(([title, names]) => inLines(names).map((line) => `  ${title}: ${line}`)),
    ]
  }
}
