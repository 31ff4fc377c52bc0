// Package openclaw knows OpenClaw's config: the keys and values that Crewgate
// lacks, and the old spellings of those it has.
//
// A shape is a dotted path with * for each map key or list index, such as
// agents.entries.*.tools.
package openclaw

import "strings"

// Any stands in a list of keys for every key that Crewgate does not have.
const Any = "*"

const (
	agentSettings = `params utilityModel decisionModel modelPolicy cwd contextInjection experimental
		embeddedAgent embeddedPi embeddedHarness agentRuntime fastModeDefault verboseDefault toolProgressDetail
		reasoningDefault contextLimits contextPruning humanDelay typingMode memory memorySearch
		runRetries systemPromptOverride `
	toolSettings = `codeMode swarm github message `
)

// Lacking returns the keys under a shape that OpenClaw has or had, or that Crewgate
// reserves, and that do nothing here. A feature that lands takes its keys out.
func Lacking(shape string) []string { return strings.Fields(lacking(shape)) }

func lacking(shape string) string {
	switch shape {
	case "":
		return `telemetry ui auth accessGroups acp nodeHost worktreeRoot
			worktreeAcceleration worktrees broadcast attachments tts approvals
			transcripts discovery talk cloudWorkers desktop memory surfaces proxy
			agent audio audit canvasHost cli commitments crestodian heartbeat identity marketplaces media memorySearch
			routing systemAgent web whatsapp telegram discord slack signal imessage msteams`
	case "diagnostics", "diagnostics.otel":
		return Any
	case "update":
		return `channel checkOnStart auto`
	case "bindings.*":
		return `type acp`
	case "plugins":
		return `enabled allow deny load slots entries installs bundledDiscovery`
	case "skills":
		return `install workshop`
	case "skills.load":
		return `watch watchDebounceMs allowSymlinkTargets`
	case "skills.limits":
		return `maxCandidatesPerRoot maxSkillsLoadedPerSource maxSkillsInPrompt maxSkillFileBytes`
	case "skills.entries.*":
		return `config`
	case "env":
		return `shellEnv`
	case "secrets":
		return `egressProxy resolution`
	case "secrets.providers.*", "secrets.defaults", "agents.defaults.models.*.params", "agents.defaults.subagents", "commands",
		"agents.entries.*.subagents", "session", "bindings.*.session", "cron", "hooks", "agents.defaults.heartbeat", "agents.entries.*.heartbeat":
		return Any
	case "execApprovals.defaults", "execApprovals.agents.*":
		return `autoAllowSkills mcpTools`
	case "mcp":
		return `apps sessionIdleTtlMs`
	case "mcp.servers.*":
		return `alwaysAllow autoApprove timeout connectTimeout sslVerify clientCert clientKey supportsParallelToolCalls codex`
	case "logging":
		return `file maxFileBytes consoleLevel consoleStyle redactPatterns redactSensitive audit`
	case "messages":
		return `visibleReplies responsePrefix messagePrefix usageTemplate responseUsage groupChat inbound ackReaction
			ackReactionScope removeAckAfterReply statusReactions suppressToolErrors tts`
	case "messages.queue":
		return `byChannel debounceMs debounceMsByChannel drop`
	case "security":
		return `installPolicy`
	}
	return lackingInGateway(shape) + lackingInModels(shape) + lackingInAgents(shape) + lackingInTools(shape) + lackingInChannels(shape) + lackingInWeb(shape) + lackingInBrowser(shape) + lackingInAudit(shape)
}

func lackingInGateway(shape string) string {
	switch shape {
	case "gateway":
		return `mode publicOrigin portals cliAgents terminal roles allowRealIpFallback tailscale remote reload
			tls push nodes webchat handshakeTimeoutMs channelHealthCheckMinutes channelStaleEventThresholdMinutes
			channelMaxRestartsPerHour`
	case "gateway.auth":
		return `allowTailscale identityScopes trustedProxy`
	case "gateway.controlUi":
		return `basePath experimental root environment communityInvite github sessionObserver embedSandbox
			allowExternalEmbedUrls automaticallyFetchFavicons allowInsecureAuth toolTitles
			dangerouslyDisableDeviceAuth dangerouslyAllowHostHeaderOriginFallback`
	case "gateway.http":
		return `securityHeaders`
	case "gateway.http.endpoints":
		return `responses`
	case "gateway.http.endpoints.chatCompletions":
		return `images maxBodyBytes maxImageParts maxTotalImageBytes`
	}
	return ""
}

func lackingInModels(shape string) string {
	switch shape {
	case "models":
		return `catalogRefresh bedrockDiscovery pricing`
	case "models.providers.*":
		return `auth maxTokens contextWindow contextTokens region injectNumCtxForOpenAICompat params agentRuntime
			localService request`
	case "models.providers.*.models.*":
		return `baseUrl contextTokens thinkingLevelMap params agentRuntime headers mediaInput metadataSource`
	case "models.providers.*.models.*.cost":
		return `tieredPricing`
	case "models.providers.*.models.*.compat":
		return `supportsStore supportsPromptCacheKey supportsResponsesContinuation supportsDeveloperRole
			supportsTemperature supportsInstructions codeMode supportsStrictMode supportsJsonSchemaResponseFormat
			requiresStringContent strictMessageKeys visibleReasoningDetailTypes supportedReasoningEfforts
			reasoningEffortMap requiresToolResultName requiresAssistantAfterToolResult requiresThinkingAsText
			requiresReasoningContentOnAssistantMessages requiresMistralToolIds toolSchemaProfile
			unsupportedToolSchemaKeywords toolCallArgumentsEncoding requiresOpenAiAnthropicToolPayload
			openRouterRouting vercelGatewayRouting zaiToolStream cacheControlFormat sendSessionAffinityHeaders
			sendSessionIdHeader supportsEagerToolInputStreaming supportsLongCacheRetention`
	}
	return ""
}

func lackingInAgents(shape string) string {
	switch shape {
	case "agents":
		return `ownership`
	case "agents.defaults":
		return agentSettings + `modelSelectionScope imageModel imageGenerationModel videoGenerationModel
			musicGenerationModel mediaModels voiceModel pdfModel pdfMaxMb pdfMaxPages silentReply silentReplyRewrite
			repoRoot skipOptionalBootstrapFiles startupContext elevatedDefault blockStreamingDefault
			blockStreamingBreak blockStreamingChunk blockStreamingCoalesce mediaMaxMb imageMaxDimensionPx imageQuality
			typingIntervalSeconds systemAgent authInheritance sessionStore cliBackends llm timeFormat
			envelopeTimezone envelopeTimestamp envelopeElapsed`
	case "agents.entries.*":
		return agentSettings + `agentDir models bootstrapMaxChars bootstrapTotalMaxChars contextTokens
			compaction runtime tts skillsLimits groupChat`
	case "agents.defaults.model", "agents.entries.*.model":
		return `timeoutMs`
	case "agents.defaults.models.*":
		return `agentRuntime pickerRuntimes codeMode streaming`
	case "agents.defaults.compaction":
		return `enabled mode provider thinkingLevel identifierPolicy identifierInstructions customInstructions
			recentTurnsPreserve qualityGuard midTurnPrecheck postIndexSync postCompactionSections memoryFlush
			maxActiveTranscriptBytes notifyUser reserveTokensFloor maxHistoryShare truncateAfterCompaction`
	case "agents.entries.*.identity":
		return `avatar`
	case "agents.defaults.sandbox", "agents.entries.*.sandbox":
		return `backend sessionToolsVisibility workspaceRoot ssh browser`
	case "agents.defaults.sandbox.docker", "agents.entries.*.sandbox.docker":
		return `capDrop containerPrefix memorySwap gpus ulimits seccompProfile apparmorProfile dns extraHosts
			dangerouslyAllowReservedContainerTargets dangerouslyAllowExternalBindSources
			dangerouslyAllowContainerNamespaceJoin`
	}
	return ""
}

func lackingInTools(shape string) string {
	if shape == "agents.entries.*.tools" {
		return toolSettings + `loopDetection fs web sessions agentToAgent`
	}
	switch strings.TrimPrefix(shape, "agents.entries.*.") {
	case "tools":
		return toolSettings + `fs media links toolSearch sessions_spawn updatePlan
			experimental bash`
	case "tools.exec":
		return `strictInlineEval commandHighlighting safeBinProfiles reviewer approvalRunningNoticeMs cleanupMs
			notifyOnExit notifyOnExitEmptySuccess`
	case "tools.subagents":
		return `model`
	case "tools.exec.applyPatch":
		return `workspaceOnly allowModels`
	case "tools.loopDetection":
		return `genericRepeat knownPollNoProgress pingPong windowSize historySize unknownToolThreshold
			globalCircuitBreakerThreshold detectors postCompactionGuard`
	}
	return ""
}

// lackingInChannels takes any other key for one of OpenClaw's, but for those in tool rules.
func lackingInChannels(shape string) string {
	if shape == "channels.*" || shape == "channels.*.accounts.*" {
		// Here, tools switches Feishu's own document tools.
		return Any + " tools"
	}
	if strings.HasPrefix(shape, "channels.") && !strings.Contains(shape, ".tools") {
		return Any
	}
	return ""
}

// ToolGroups returns the groups that a tool policy can name.
func ToolGroups() []string {
	return strings.Fields(`fs runtime web memory sessions ui messaging automation nodes agents media openclaw plugins
		safe risky network system crew`)
}
