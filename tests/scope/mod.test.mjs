// The Mod in a stand-in for its host. tests/real_cli runs it in the real one.
import assert from 'node:assert/strict'
import { existsSync, readFileSync } from 'node:fs'
import test from 'node:test'
import { fileURLToPath } from 'node:url'

const MOD = new URL('../../ingest/backtrail/scope/mod/', import.meta.url)
const REPO_FILE = '/repo/.claude/harness-scope.json'
const PROFILE = '/u/.claude/harness-scope/profiles/p.json'
const HEADING = 'The following skills are available for use with the Skill tool:\n\n'
let loads = 0

async function start(files, { skills = [], root = '/repo', env = { HOME: '/u' } } = {}) {
  const hooks = []
  const screen = { log: [], status: undefined }
  const pluginRoot = fileURLToPath(MOD)
  const $ = {
    fs: {
      exists: async (path) => path in files || (path.startsWith(pluginRoot) && existsSync(path)),
      read: async (path) => (path in files ? JSON.stringify(files[path]) : readFileSync(path, 'utf8')),
    },
    env: { get: async (name) => env[name] },
    plugin: { root: pluginRoot },
    command: { register: async () => {} },
    ui: { log: (line) => screen.log.push(line), status: (line) => (screen.status = line) },
    session: {
      root: async () => root,
      repo: async () => ({ root: '/repo' }),
      surfaces: async () => [],
      usage: async () => ({ context: { breakdown: { skills: { skillFrontmatter: skills } } } }),
    },
  }
  const { register } = await import(new URL(`hooks/register.mjs?${++loads}`, MOD))
  register((name, ...rest) => hooks.push({ name, hook: rest.pop(), matcher: rest[0] ?? {} }))
  const fire = (name, event, next = async () => event) => {
    const fits = (each) => each.name === name && Object.entries(each.matcher).every(([key, value]) => event[key] === value)
    return hooks.find(fits).hook($, event, next)
  }
  const attach = async (type, text, kind = 'engine') =>
    (await fire('prompt.attachment', { type, text, origin: { kind } })).text
  await fire('session.start', {})
  return { fire, attach, screen, report: async () => (await fire('command.run', { command: 'backtrail-scope' })).text }
}

const withProfile = (profile, options) => start({ [REPO_FILE]: { profile: 'p' }, [PROFILE]: profile }, options)
const user = (name) => ({ name, source: 'userSettings' })

test('a listing keeps allowed and own entries byte for byte, under any of their names', async () => {
  const skills = [user('a'), user('b'), user('alias'), user('two words'), user('docx'), { name: 'own', source: 'projectSettings' }]
  const entries = [
    '- a: One.\n- a bullet: in a description\n\nmore ',
    '- b: Gone.\n- with: its bullet',
    '- folder (alias): Two.',
    '- two words',
    '- synced:docx: Three.',
    '- own',
  ]
  const mod = await withProfile({ skills: { allow: ['a', 'alias', 'docx', 'typo'] } }, { skills })
  assert.equal(
    await mod.attach('skill_listing', HEADING + entries.join('\n')),
    HEADING + [entries[0], entries[2], entries[4], entries[5]].join('\n'),
  )
  assert.equal(mod.screen.status, 'profile p')
  assert.match(await mod.report(), /2 off, 4 kept\n {2}off: b, two words\n.*\n {2}matched nothing: typo/)
  assert.match((await mod.fire('tool.call', { tool: 'Skill', skill: '/b' })).deny, /skill "b" is off .* profile "p"/)
  assert.equal((await mod.fire('tool.call', { tool: 'Skill', skill: 'own' })).deny, undefined)
})

test('a later listing of some skills is filtered, and left out if none stays', async () => {
  const mod = await withProfile({ skills: { deny: ['b'] } }, { skills: [user('a'), user('b'), user('c')] })
  assert.equal(await mod.attach('skill_listing', `${HEADING}- b: B.\n- c: C.`), `${HEADING}- c: C.`)
  assert.equal(await mod.attach('skill_listing', `${HEADING}- b: B.`), null)
})

test('a bullet that names a skill out of order is no entry', async () => {
  const mod = await withProfile({ skills: { deny: ['c'] } }, { skills: [user('a'), user('b'), user('c')] })
  const kept = `${HEADING}- a: See\n- c: for more\n- b: B.`
  assert.equal(await mod.attach('skill_listing', `${kept}\n- c: C.`), kept)
})

for (const [why, text] of Object.entries({
  'another heading': 'Skills:\n\n- a: A.\n- b: B.',
  'two readings': `${HEADING}- a: See\n- b: for more\n- b: B.`,
  'another order': `${HEADING}- b: B.\n- a: A.`,
  'no known skill': `${HEADING}* a\n* b`,
})) {
  test(`a listing with ${why} passes unchanged, and the report says so`, async () => {
    const mod = await withProfile({ skills: { allow: [] } }, { skills: [user('a'), user('b')] })
    assert.equal(await mod.attach('skill_listing', text), text)
    assert.match(await mod.report(), /not recognised/)
  })
}

test("a hook's text is never rewritten", async () => {
  const mod = await withProfile({ skills: { allow: [] } }, { skills: [user('a')] })
  assert.equal(await mod.attach('skill_listing', `${HEADING}- a`, 'hook'), `${HEADING}- a`)
})

test('an off skill is refused under a name that no listing shows, but runs when typed', async () => {
  const mod = await withProfile({ skills: { deny: ['code-review'] } })
  const expand = () => mod.fire('skill.prompt', { skill: 'code-review', source: 'built-in', text: 'Body.' })
  assert.match((await mod.fire('tool.call', { tool: 'Skill', skill: 'review' }, expand)).deny, /"code-review" is off/)
  assert.equal((await expand()).text, 'Body.')
})

test('imports go with their importer, and need their own match under an allowlist', async () => {
  const instructionFiles = [
    { path: '/u/.claude/CLAUDE.md', kind: 'user' },
    { path: '/u/a.md', kind: 'user', parent: '/u/.claude/CLAUDE.md' },
    { path: '/u/b.md', kind: 'user', parent: '/u/a.md' },
    { path: '/repo/CLAUDE.md', kind: 'project' },
  ]
  const kept = async (instructions) => {
    const mod = await withProfile({ instructions })
    return (await mod.fire('prompt.context', { instructionFiles })).instructionFiles.map(({ path }) => path)
  }
  assert.deepEqual(await kept({ deny: ['*CLAUDE.md'] }), ['/repo/CLAUDE.md'])
  assert.deepEqual(await kept({ allow: ['~/.claude/CLAUDE.md', '~/b.md'] }), ['/u/.claude/CLAUDE.md', '/repo/CLAUDE.md'])
})

test("a rule that loads late is filtered, unless it is the repo's", async () => {
  const mod = await withProfile({ instructions: { allow: [] } })
  assert.equal(await mod.attach('nested_memory', 'Contents of /u/.claude/rules/py.md:\n\nHints.'), null)
  assert.ok(await mod.attach('nested_memory', 'Contents of /repo/.claude/rules/py.md:\n\nHints.'))
})

test('an off tool is deferred, unlisted and refused', async () => {
  const mod = await withProfile({ tools: { deny: ['Cron*'] } })
  assert.equal((await mod.fire('tool.describe', { tool: 'CronList' })).isDeferred, true)
  assert.equal((await mod.fire('tool.describe', { tool: 'Read' })).isDeferred, undefined)
  const listing = 'Use ToolSearch:\nCronList\nCronCreate: When asked.\nWebFetch\n\nServers that failed:\nCronus'
  assert.equal(await mod.attach('deferred_tools_delta', listing), 'Use ToolSearch:\nWebFetch\n\nServers that failed:\nCronus')
  assert.equal(await mod.attach('deferred_tools_delta', 'Use ToolSearch:\nCronCreate'), null)
  assert.equal((await mod.fire('tool.check', { tool: 'CronList' })).decision, 'deny')
  assert.equal((await mod.fire('tool.check', { tool: 'Read' })).decision, undefined)
})

const isOffered = async (mod, agent) => (await mod.fire('agent.offer', { agent, source: 'built-in' })).isOffered ?? true

test("the user's profile goes before the bundled one, even if it is broken", async () => {
  const repo = { [REPO_FILE]: { profile: 'writing' } }
  assert.equal(await isOffered(await start(repo), 'Plan'), false)
  const broken = await start({ ...repo, '/u/.claude/harness-scope/profiles/writing.json': { agents: [] } })
  assert.equal(await isOffered(broken, 'Plan'), true)
  assert.match(broken.screen.status, /not applied/)
  assert.equal(broken.screen.log.length, 1)
  assert.match(broken.screen.log[0], /writing\.json: "agents" must hold exactly one/)
})

test("the session's folder goes before the git root, even if its file is broken", async () => {
  const files = { [REPO_FILE]: { profile: 'writing' }, '/repo/a/.claude/harness-scope.json': { profile: 'nope' } }
  assert.match(await (await start(files, { root: '/repo/a' })).report(), /there is no profile "nope"/)
  assert.match(await (await start(files, { root: '/repo/a/b' })).report(), /Profile "writing" \(bundled\)/)
})

test('a repo without the file sees nothing on screen, and /clear reads the files again', async () => {
  const files = { '/work/harness-scope/profiles/p.json': { agents: { allow: [] } } }
  const mod = await start(files, { env: { CLAUDE_CONFIG_DIR: '/work/' } })
  files[REPO_FILE] = { profile: 'p' }
  assert.equal(await isOffered(mod, 'Plan'), true)
  assert.deepEqual(mod.screen, { log: [], status: undefined })
  await mod.fire('classic.SessionStart', { source: 'clear' })
  assert.equal(await isOffered(mod, 'Plan'), false)
})
