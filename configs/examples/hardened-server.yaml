# A server for several users, behind a TLS proxy on the same machine. What even
# this leaves open is in docs/threat-model.md.
# Needs Docker, and in the state folder's .env: ANTHROPIC_API_KEY, and OWNER_KEY,
# ALICE_KEY and BOB_KEY, each from `crewgate key new`. Replace the example.com names.

gateway:
  bind: loopback
  allowedHosts: [crew.example.com]
  # So that a lockout hits the client who guesses, and not the proxy.
  trustedProxies: [127.0.0.1]
  auth:
    token: ${OWNER_KEY}
    rateLimit: {maxAttempts: 5, lockoutMs: 900000}

agents:
  defaults:
    model: anthropic/claude-sonnet-5-5
    timeoutSeconds: 900
    maxSteps: 60
    sandbox:
      mode: all
      scope: session
      docker: {memory: 1g, cpus: 1, pidsLimit: 256}

tools:
  # No program that runs outside the sandbox, and no change of config by an agent.
  deny: [browser, worker, nodes, gateway]
  ask: [cron]
  exec:
    # A command runs in the sandbox or not at all.
    host: sandbox
    timeoutSeconds: 300
  toolsBySender:
    # bob can read, and change nothing.
    "id:bob": {allow: [read, ls]}

browser:
  enabled: false

security:
  apiKeys:
    - {key: "${ALICE_KEY}", user: alice}
    - {key: "${BOB_KEY}", user: bob}
  network:
    # The only hosts that commands reach. web_fetch reaches any public one.
    allowDomains: [git.example.com]
    otherDomains: deny
  # The script scanner's findings stop a command, also in the sandbox.
  scan: {mode: enforce}
  audit: {retentionDays: 365}
  budgets:
    daily: {usd: 50}
    perUser: {usd: 10}
  # A config that fails one of these does not load. `crewgate policy test` runs them.
  policyTests:
    - {name: users have a sandboxed shell, tool: exec, args: {command: ls}, sender: alice, expect: allow}
    - {name: nobody leaves the sandbox, tool: exec, args: {command: ls, elevated: true}, expect: deny}
    - {name: no agent changes the config, tool: gateway, expect: deny}
    - {name: bob only reads, tool: write, sender: bob, expect: deny}
    - {name: users schedule nothing, tool: cron, sender: alice, expect: deny}

storage:
  retentionDays: 90
