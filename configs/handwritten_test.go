package configs_test

import (
	"testing"

	"github.com/crewgate/crewgate/configs"
)

func TestATildeStartsAProgramsPathAndTheScanPolicys(t *testing.T) {
	home := setUp(t, files{"家/策略.yaml": "{}"}).Home + "/家"
	cfg := loadYAML(t, "{mcpServers: {a: {command: ~/bin/a, args: [~/x]}}, workers: {w: {command: ~/bin/w}}}", "HOME="+home, "TOOL_SAFETY_POLICY_PATH=~/策略.yaml")
	server := cfg.MCP.Servers["a"]
	equal(t, "the paths", []string{server.Command, server.Args[0], cfg.Workers["w"].Command, cfg.Security.Scan.Policy},
		[]string{home + "/bin/a", "~/x", home + "/bin/w", home + "/策略.yaml"})
}

func TestAnUnknownVersionOfExecApprovalsIsNamed(t *testing.T) {
	load(t, setUp(t, files{"exec-approvals.json": `{"version": 1.0}`}))
	opts := setUp(t, files{"exec-approvals.json": "{\n\"version\": 2}"})
	_, issues := configs.Load(opts)
	wantIssues(t, opts, issues, "error exec-approvals.json:2: execApprovals.version: only version 1")
}

func TestAManifestIsReadAsPeopleSaveIt(t *testing.T) {
	type manifest struct {
		Version string `json:"version"`
		On      bool   `json:"on"`
	}
	got, err := configs.DecodeManifest[manifest]("m.json", "// mine\n{version: 1.10, on: 'True', tools: ['${KEY}'],}")
	must(t, err)
	equal(t, "the manifest", got, manifest{"1.10", true})
	for text, want := range map[string]string{"{\n\"on\": 7}": "m.json:2: on: expected true or false", "{\n\n]": "m.json: line 3", "": "m.json is empty"} {
		_, err := configs.DecodeManifest[manifest]("m.json", text)
		wantError(t, err, want)
	}
}
