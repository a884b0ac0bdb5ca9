// Everything that touches the host is here: Claude Code does not let `$` be handed to another module.
import { Profile, parseRepoFile } from './profile.mjs'
import { REPO_SOURCE, Scope } from './scope.mjs'

const COMMAND = 'backtrail-scope'
const REPO_FILE = '.claude/harness-scope.json'

// A promise of { scope }, of { problem }, or of {} in a repo without the file. It lasts for one conversation.
let choice

// The model's Skill calls whose skill the host has not loaded yet. A skill that the person types is never here.
const unresolvedSkillCalls = new Set()

async function firstExisting($, paths) {
  for (const path of paths) {
    if (await $.fs.exists(path)) return path
  }
  return undefined
}

async function parseFile($, path, parse) {
  try {
    return parse(await $.fs.read(path))
  } catch (error) {
    throw new Error(`${path}: ${error.message}`)
  }
}

async function loadScope($) {
  const roots = [await $.session.root(), (await $.session.repo())?.root].filter(Boolean)
  const repoFile = await firstExisting($, roots.map((root) => `${root}/${REPO_FILE}`))
  if (!repoFile) return undefined
  const name = await parseFile($, repoFile, parseRepoFile)
  const home = (await $.env.get('CLAUDE_CONFIG_DIR')) || `${await $.env.get('HOME')}/.claude`
  const claudeHome = home.replace(/\/+$/, '')
  const userFile = `${claudeHome}/harness-scope/profiles/${name}.json`
  const profileFile = await firstExisting($, [userFile, `${$.plugin.root}/profiles/${name}.json`])
  if (!profileFile) throw new Error(`${repoFile}: there is no profile "${name}" (looked for ${userFile})`)
  const profile = await parseFile($, profileFile, (text) => new Profile(text, claudeHome))
  return new Scope({ name, profile, repoFile, profileFile: profileFile === userFile ? userFile : 'bundled' })
}

async function choose($) {
  try {
    const scope = await loadScope($)
    $.ui.status(scope && `profile ${scope.name}`)
    return { scope }
  } catch (error) {
    const problem = `Nothing is filtered. ${error.message}`.replace(/[\p{Cc}\p{Cf}]/gu, '?')
    $.ui.status(`not applied, see /${COMMAND}`)
    $.ui.log(problem)
    return { problem }
  }
}

function chosen($) {
  choice ??= choose($)
  return choice
}

async function hostSkills($) {
  try {
    return (await $.session.usage({ breakdown: 'summary' })).context.breakdown.skills.skillFrontmatter
  } catch {
    return []
  }
}

export function register(on) {
  on('session.start', async ($, event, next) => {
    await $.command.register({ name: COMMAND, description: "Show what this repo's scope profile turns off" })
    await chosen($)
    return next(event)
  })

  on('classic.SessionStart', async ($, event, next) => {
    if (event.source === 'clear' || event.source === 'resume') {
      choice = undefined
      await chosen($)
    }
    return next(event)
  })

  on('command.run', { command: COMMAND }, async ($) => {
    const { scope, problem } = await chosen($)
    const lines = scope?.report(await hostSkills($)) ?? [problem ?? `This repo has no ${REPO_FILE}, so nothing is filtered.`]
    // The model would read the names in a returned text, but not those in the log.
    if (!(await $.session.surfaces()).length) return { text: lines.join('\n') }
    for (const line of lines) $.ui.log(line)
    return {}
  })

  on('prompt.context', async ($, event, next) => {
    const result = await next(event)
    const { scope } = await chosen($)
    if (!scope?.covers('instructions')) return result
    return { ...result, instructionFiles: scope.filterInstructions(result.instructionFiles) }
  })

  on('prompt.attachment', async ($, event, next) => {
    const result = await next(event)
    const { scope } = await chosen($)
    if (!scope || !result.text || event.origin.kind !== 'engine') return result
    if (event.type === 'skill_listing' && scope.covers('skills')) {
      return { ...result, text: scope.filterSkills(result.text, await hostSkills($)) }
    }
    if (event.type === 'deferred_tools_delta' && scope.covers('tools')) {
      return { ...result, text: scope.filterDeferredTools(result.text) }
    }
    if (event.type === 'nested_memory' && scope.covers('instructions')) {
      return { ...result, text: scope.filterLateRule(result.text) }
    }
    return result
  })

  on('agent.offer', async ($, event, next) => {
    const { scope } = await chosen($)
    const isKept = !scope || scope.keeps('agents', [event.agent], { isOwn: event.source === REPO_SOURCE })
    return isKept ? next(event) : { isOffered: false }
  })

  // Deferred, and left out of the list of deferred tools, a tool is no longer shown to the model.
  on('tool.describe', async ($, event, next) => {
    const result = await next(event)
    const { scope } = await chosen($)
    return !scope || scope.keeps('tools', [event.tool]) ? result : { ...result, isDeferred: true }
  })

  // Not `tool.call`: a hook there changes how a tool runs, also in repos without a profile.
  on('tool.check', async ($, event, next) => {
    const { scope } = await chosen($)
    if (!scope?.profile.isOff('tools', [event.tool])) return next(event)
    return { decision: 'deny', reason: scope.reason('tool', event.tool) }
  })

  on('tool.call', { tool: 'Agent' }, async ($, event, next) => {
    const { scope } = await chosen($)
    const agent = event.subagent_type ?? 'general-purpose'
    return scope?.recall('agents', agent)?.isOff ? { deny: scope.reason('agent', agent) } : next(event)
  })

  on('tool.call', { tool: 'Skill' }, async ($, event, next) => {
    const { scope } = await chosen($)
    if (!scope?.covers('skills')) return next(event)
    const name = String(event.skill).trim().replace(/^\//, '')
    const skill =
      scope.recall('skills', name) ?? scope.judgeSkills(await hostSkills($)).find(({ names }) => names[0] === name)
    if (skill?.isOff) return { deny: scope.reason('skill', name) }
    const call = {}
    unresolvedSkillCalls.add(call)
    const result = await next(event).finally(() => unresolvedSkillCalls.delete(call))
    return call.reason ? { deny: call.reason } : result
  })

  // The host also accepts names that no listing shows ("review" for "code-review").
  // Which skill was meant is then known only here.
  on('skill.prompt', async ($, event, next) => {
    const { scope } = await chosen($)
    const [call] = unresolvedSkillCalls
    unresolvedSkillCalls.delete(call)
    if (!call || !scope?.isSkillOff(event)) return next(event)
    call.reason = scope.reason('skill', event.skill)
    return { text: call.reason }
  })
}
