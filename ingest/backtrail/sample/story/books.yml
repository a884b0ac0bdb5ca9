books:
  recorder_installed: 7  # working days ago; earlier sessions have no hook events

  # One project runs a harness with books of its own. An event with a `sink` is telemetry, and the rest are the trace.
  project: checkout-api
  chains:
    - [plan-change, run-tests]
    - [run-tests, review]
    - [review, commit]
  every_session:
    - {hook: session_init, event: session_start}
    - sink: hook-telemetry
      source: hook:bash
      script: scripts/check_migrations.py
      exit: 0
      ms: [410, 395, 430, 402, 441, 418, 426, 870, 910, 894, 955, 931, 1010, 987]
    - sink: hook-telemetry
      source: hook:bash
      script: scripts/check_api_schema.py
      exit: [0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]
      ms: [182, 176, 190, 64, 185, 179, 188, 181, 174, 186, 59, 183, 191, 177]
    - {hook: branch_gate, event: gate_pass, target: start, status: PASS, exit: 0}
    - {sink: sessions, harness_version: 5.1.0}
  by_session:
    penny-off:
      - {hook: test_gate, event: gate_pass, tool: Bash, target: commit, status: PASS, exit: 0}
    staging-401:
      - {hook: secrets_gate, event: gate_advisory, tool: Bash, target: deploy/staging.yml, status: ADVISORY, exit: 0,
         note: The command may print secrets}
      - {sink: observations, skill: run-tests, signal: trigger-near-miss, payload: A failure was pasted and no test was run}
    partial-refunds:
      - {hook: plan_gate, event: approval_written, target: partial-refunds, status: APPROVED}
      - {hook: test_gate, event: gate_block, target: stop, status: BLOCKED, exit: 2, note: No tests have run}
      - {hook: test_gate, event: gate_pass, target: stop, status: PASS, exit: 0}
      - {sink: hook-telemetry, source: "hook:bash", event: write_guard_bypass, target: migrations/0008_refunds.sql,
         matched: "migrations/*"}
      - {sink: observations, skill: plan-change, signal: plan-revised-post-approval, payload: The check on pence changed}
      - {sink: observations, skill: review, signal: thin-evidence, payload: The fix after the review was not tested}
      - {hook: push_gate, event: gate_block, tool: Bash, target: push, status: BLOCKED, exit: 2, note: Push to main}
    slow-history:
      - {hook: review_gate, event: gate_block, target: merge, status: BLOCKED, exit: 2, note: No review on record}
    double-orders:
      - {hook: test_gate, event: gate_pass, tool: Bash, target: commit, status: PASS, exit: 0}
  tampering:
    was: '"event": "gate_block", "target": "merge", "status": "BLOCKED", "exit": 2'
    now: '"event": "gate_pass", "target": "merge", "status": "PASS", "exit": 0'
