// The twin of globs.py. Both are tested against the same vectors.

const LINE_BREAKS = '\n\r\u2028\u2029'

// No regular expression: one with many stars can take for ever.
export function matches(pattern, name) {
  let inPattern = 0
  let inName = 0
  let lastStar = -1
  let starEnd = 0
  while (inName < name.length) {
    const wanted = pattern[inPattern]
    if (wanted === '*') {
      lastStar = inPattern++
      starEnd = inName
    } else if (wanted === name[inName] || (wanted === '?' && !LINE_BREAKS.includes(name[inName]))) {
      inPattern++
      inName++
    } else if (lastStar >= 0 && !LINE_BREAKS.includes(name[starEnd])) {
      inPattern = lastStar + 1
      inName = ++starEnd
    } else {
      return false
    }
  }
  return /^\**$/.test(pattern.slice(inPattern))
}

export function normalPath(path) {
  if (!/^([A-Za-z]:|\\\\)/.test(path)) return path
  return (path[0].toUpperCase() + path.slice(1)).replaceAll('\\', '/')
}

export function expandHome(pattern, claudeHome) {
  const home = normalPath(claudeHome)
  if (pattern.startsWith('~/.claude/')) return home + pattern.slice('~/.claude'.length)
  if (pattern.startsWith('~/') && home.endsWith('/.claude')) return home.slice(0, -'/.claude'.length) + pattern.slice(1)
  return normalPath(pattern)
}
