# The developer's own setup: instructions, skills, agents, MCP servers, hooks and scope profiles.

model_aliases: {opus: claude-opus-5-6, sonnet: claude-sonnet-5-6, haiku: claude-haiku-4-5}

prices:  # dollars for a million tokens, for the cost that the sample's client reports
  claude-opus-5-6: &opus
    {inputTokens: 4, outputTokens: 20, cacheReadInputTokens: 0.2,
     cacheCreationEphemeral5mInputTokens: 5, cacheCreationEphemeral1hInputTokens: 8}
  claude-opus-5-5: *opus
  claude-sonnet-5-6:
    {inputTokens: 2, outputTokens: 10, cacheReadInputTokens: 0.1,
     cacheCreationEphemeral5mInputTokens: 2.5, cacheCreationEphemeral1hInputTokens: 4}
  claude-haiku-4-5:
    {inputTokens: 1, outputTokens: 5, cacheReadInputTokens: 0.1,
     cacheCreationEphemeral5mInputTokens: 1.25, cacheCreationEphemeral1hInputTokens: 2}

instructions: |
  # How I work
  - Show me the failing test before the fix.
  - British spelling in anything that a customer reads.
  - Small commits. The subject says what, the body says why.
  - Ask before you add a dependency or touch a live database.

skills:
  plan-change:
    description: Work out what a change touches and in which order to make it, before any file is edited.
    body: Read the code that the change touches. List the steps, the risks and how each step will be checked.
  run-tests:
    description: Run the project's tests the way CI does, and explain each failure.
    body: Find the test command in CLAUDE.md. Run it. For each failure give the cause, not only the message.
  review:
    description: Have the current branch reviewed for faults before a pull request is opened.
    body: Give the diff to the code-reviewer agent. Check each finding yourself, and report the ones that hold.
  commit:
    description: Stage the files that belong together and commit them in the house style.
    body: Look at the status and the diff. Stage by name. Write an imperative subject of at most 60 characters.
  standup:
    description: Sum up the last working day's commits in three lines for the team channel.
    body: Read the log since the last working day. Write three lines, Done, Next and Blocked. No commit hashes.
  plain-english:
    description: Edit a page for customers or new colleagues so that it is short, concrete and free of jargon.
    body: Put the answer first. Use short sentences and everyday words. Keep every fact.
  kubernetes-debug:
    description: >-
      Diagnose a failing Kubernetes workload. Use for CrashLoopBackOff, pending pods, failed probes, evictions, image
      pull errors, DNS trouble inside a cluster, stuck rollouts and any question about kubectl, Helm or Kustomize.
    body: Describe the pod, read its events, then its logs. Change nothing without asking.
  slide-deck:
    description: >-
      Build or revise a slide deck from an outline, a document or a set of charts. Use whenever slides, a talk, a
      pitch or speaker notes are mentioned, also when the user only wants a few slides reordered or restyled.
    body: Agree on the outline first. One point to a slide.
  terraform-plan:
    description: >-
      Read a Terraform plan and say what will be created, changed and destroyed, with the risk of each. Use before
      any apply, and for questions about state, drift, modules and providers.
    body: List destructive changes first.
  pdf-forms:
    description: Fill in, merge, split or extract tables from PDF files, including scanned ones and forms with fields.
    body: Work on a copy of the file.

agents:
  general-purpose:
    built_in: true
    description: Carries out a task of several steps on its own, with every tool.
    prompt: You were given one task by another agent. Finish it, then report what you did and what you found.
  Explore:
    built_in: true
    description: Searches the code and reports where things are. Changes nothing.
    tools: [Bash, Grep, Read]
    prompt: You search a repository for another agent. Change nothing. Answer with paths and line numbers.
  code-reviewer:
    description: Reviews a diff for faults, races and missing tests.
    tools: [Agent, Bash, Grep, Read]
    prompt: Review the change for faults that a user would meet. For each, give the line and the input that shows it.
  migration-checker:
    description: Checks that a database migration is safe to run while the shop is open.
    tools: [Grep, Read]
    prompt: Check the migration for long locks, table rewrites and steps that cannot be rolled back.
  translator:
    description: Translates product copy into Dutch, French and Portuguese, keeping placeholders and markup intact.
    tools: [Read, Write]
    prompt: Translate for customers of a tea shop. Leave placeholders as they are.

mcp_servers:
  tracker: Issues have keys such as SHOP-12. Read an issue before you work on it, and comment only when asked.
  designs: |
    Use this server whenever the user mentions a design, a mock-up or a frame. Fetch the frame before you write any
    markup, take colours and spacing from its tokens, and export icons as SVG. Frames can be large, so ask for the
    smallest one that holds what you need. Never guess a measurement that the design gives.

hooks:  # in every project
  - event: SessionStart
    command: ~/.claude/hooks/team-news.sh
    seconds: 0.7
    stdout: |
      Team news
      - Deploys go out at 10:00 and 15:00. None on Fridays after noon.
      - The staging database is reset every Monday morning.
      - Card payments on staging use the provider's test mode. Never use a real card there.
      - The Porto warehouse counts stock by hand on the first of the month, and its feed pauses that day.
      - Pull requests need one review and green checks.
  - {event: UserPromptSubmit, command: ~/.claude/hooks/no-customer-data.py, seconds: 0.05}
  - {event: Stop, command: ~/.claude/hooks/notify.sh, seconds: 0.04}

profiles:
  docs:
    skills: {allow: [plain-english, commit]}
    agents: {allow: [Explore]}
