# A team's assistant in Feishu, and a second bot for customers. docs/feishu.md says
# how to make the two apps. Both dial out, so the gateway needs no public address.
# Needs Docker, and in ~/.crewgate/.env: DEEPSEEK_API_KEY, TEAM_APP_ID,
# TEAM_APP_SECRET, SUPPORT_APP_ID and SUPPORT_APP_SECRET. Replace the ou_ and oc_ ids.

agents:
  defaults:
    model: deepseek/deepseek-v4-pro
    userTimezone: Asia/Shanghai
  entries:
    main:
      subagents: {allowAgents: [writer]}
    # Reached by "@writer ...", or when main hands it a task.
    writer:
      template: content-writer
      description: Drafts announcements and articles.
      tools: {deny: [group:runtime]}
    # An external agent has no shell, and keeps each customer's files apart.
    support:
      template: customer-service
      external: true

channels:
  feishu:
    # domain: lark   # outside mainland China
    accounts:
      team:
        appId: ${TEAM_APP_ID}
        appSecret: ${TEAM_APP_SECRET}
        # A colleague gets a code, which you pass to `crewgate pairing approve`.
        dmPolicy: pairing
        # Only these groups. Mention the bot in a new one, and it tells you the id.
        groups:
          oc_engineering: {}
          oc_everyone:
            tools: {deny: [group:runtime, browser]}
      support:
        appId: ${SUPPORT_APP_ID}
        appSecret: ${SUPPORT_APP_SECRET}
        dmPolicy: open
        allowFrom: ["*"]
        groupPolicy: disabled
        messagesPerMinute: 6

bindings:
  - {agentId: support, match: {channel: feishu, accountId: support}}

commands:
  # A person's id differs in each app. `crewgate pairing approve CODE --owner` adds one.
  ownerAllowFrom: [feishu:ou_owner]

security:
  budgets:
    daily: {tokens: 20000000}
    perUser: {tokens: 1000000}
    agents:
      support: {tokens: 5000000}
  # A config that fails one of these does not load. `crewgate policy test` runs them.
  policyTests:
    - {name: colleagues have a sandboxed shell, tool: exec, args: {command: ls}, channel: feishu, sender: ou_colleague, expect: allow}
    - {name: only owners change the gateway, tool: gateway, channel: feishu, sender: ou_colleague, expect: deny}
    - {name: not even an owner does so in a group, tool: gateway, channel: feishu, group: oc_engineering, sender: ou_owner, expect: deny}
    - {name: customers have no shell, tool: exec, agent: support, channel: feishu, sender: ou_customer, expect: deny}
