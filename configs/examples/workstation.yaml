# One person, their own projects, and commands on their own machine.
# Needs ANTHROPIC_API_KEY in the environment or in ~/.crewgate/.env.
# Work in a project with: crewgate chat --workdir ~/project

agents:
  defaults:
    model: anthropic/claude-sonnet-5-5
    # No container: a command that runs has your rights. With Docker, "all" is safer.
    sandbox: {mode: "off"}

tools:
  exec:
    # These run at once, and you are asked about the rest. Builds and tests are
    # left out, as they run whatever the agent has written; "allow always" admits
    # one when you trust it.
    security: allowlist
    ask: on-miss
    allowlist:
      - ls
      - pwd
      - date
      - echo
    # Admits `a && b` when both pass.
    allowChains: true

security:
  approvals:
    notifyDesktop: true
  budgets:
    daily: {usd: 10}
  # A config that fails one of these does not load. `crewgate policy test` runs them.
  policyTests:
    - {name: looking around asks nothing, tool: exec, args: {command: ls -l && pwd}, expect: allow}
    - {name: other commands ask, tool: exec, args: {command: touch notes.txt}, expect: ask}
    - {name: file tools stay in the workspace, tool: read, args: {path: /etc/passwd}, expect: deny}
