// Cuts the skill listing into entries. Text that is kept stays the same, byte for byte.

const HEADING = 'The following skills are available for use with the Skill tool:'
const ENTRY = /^- (.+?)(?: \(([^()]+)\))?(?:: |$)/

// The host knows an entry by its alias, by its name or, if it is a synced skill, by its name without the prefix.
function candidate(line, lineNumber, knownNames) {
  const [, name, alias] = ENTRY.exec(line) ?? []
  if (!name) return []
  const hostName = [alias, name, name.slice(name.indexOf(':') + 1)].find((each) => knownNames.has(each))
  return hostName ? [{ lineNumber, hostName, names: [...new Set([name, alias ?? name, hostName])] }] : []
}

// Gives each skill the first line that is left for it. A later listing holds only some of the skills.
function fit(skills, candidates) {
  const entries = []
  let position = -1
  for (const skill of skills.filter(({ name }) => candidates.some(({ hostName }) => hostName === name))) {
    position = candidates.findIndex(({ hostName }, index) => index > position && hostName === skill.name)
    if (position < 0) return []
    entries.push({ ...candidates[position], source: skill.source })
  }
  return entries
}

// Returns { heading, entries: [{ names, source, text }] }, or null unless there is exactly one way to read the text:
// a bullet in a description can look like an entry.
export function splitSkillListing(text, skills) {
  if (!text.startsWith(HEADING)) return null
  const lines = text.split('\n')
  const knownNames = new Set(skills.map(({ name }) => name))
  const candidates = lines.flatMap((line, lineNumber) => candidate(line, lineNumber, knownNames))
  const earliest = fit(skills, candidates)
  const latest = fit([...skills].reverse(), [...candidates].reverse()).reverse()
  const agree = earliest.every((entry, index) => entry.lineNumber === latest[index]?.lineNumber)
  if (!earliest.length || !agree) return null
  return {
    heading: lines.slice(0, earliest[0].lineNumber).join('\n'),
    entries: earliest.map(({ names, source, lineNumber }, index) => ({
      names,
      source,
      text: lines.slice(lineNumber, earliest[index + 1]?.lineNumber).join('\n'),
    })),
  }
}
