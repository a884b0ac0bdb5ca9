import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import test from 'node:test'
import { matches } from '../../ingest/backtrail/scope/mod/hooks/globs.mjs'
import { Profile, parseRepoFile } from '../../ingest/backtrail/scope/mod/hooks/profile.mjs'

const vectors = JSON.parse(readFileSync(new URL('vectors.json', import.meta.url), 'utf8'))
const saying = (words) => (error) => error.message.includes(words)

const checks = {
  globs: (each) => assert.equal(matches(each.pattern, each.name), each.matches),
  paths(each) {
    const profile = new Profile(JSON.stringify({ instructions: { deny: [each.pattern] } }), each.home)
    assert.equal(profile.isOff('instructions', [each.path]), each.matches)
  },
  profiles({ text, error }) {
    if (error) assert.throws(() => new Profile(text, '/u/.claude'), saying(error))
    else assert.deepEqual(Object.keys(new Profile(text, '/u/.claude').rules), Object.keys(JSON.parse(text)))
  },
  repo_files({ text, name, error }) {
    if (error) assert.throws(() => parseRepoFile(text), saying(error))
    else assert.equal(parseRepoFile(text), name)
  },
  decisions({ profile, category, names, off }) {
    assert.equal(new Profile(JSON.stringify(profile), '/u/.claude').isOff(category, names), off)
  },
}

for (const [group, cases] of Object.entries(vectors)) {
  for (const each of cases) test(`${group} ${JSON.stringify(each)}`, () => checks[group](each))
}
