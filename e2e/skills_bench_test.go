package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/load"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// BenchmarkLargeCrew times up to the first answer as well, as skills are read only when a message needs them.
func BenchmarkLargeCrew(b *testing.B) {
	const instances, skills = 200, 1000
	config := "agents:\n  entries:\n    main: {}\n"
	for i := range instances - 1 {
		config += fmt.Sprintf("    agent-%d: {}\n", i)
	}
	// The model repeats what the gateway put before the message, which holds any change of the skills.
	echo := func(r fakemodel.Request) fakemodel.Reply { return says(r.Last().Text) }
	g := rig.New(b, rig.Options{Config: config, Options: fakemodel.Options{Script: echo, Forget: true}})
	for i := range instances - 1 {
		g.Write(fmt.Sprintf("workspace-agent-%d/skills/own/SKILL.md", i), skillText())
	}
	save := func(i int, description string) {
		g.Write(fmt.Sprintf("skills/a-%03d/SKILL.md", i), skillText("description: "+description, "metadata: {openclaw: {requires: {bins: [sh]}}}")+strings.Repeat("word ", 800))
	}
	for i := range skills {
		save(i, strings.Repeat("Use it for this. ", 10))
	}
	var c *rig.Conn
	var session string
	round := 0
	answer := func() {
		round++
		c, session = g.Owner(), fmt.Sprint("agent:agent-", round, ":main")
		c.Ask(session, "hello")
	}
	reload := func() {
		word := fmt.Sprint("edition ", round)
		save(0, word)
		rig.Eventually(b, "the model hears of the change", func() bool { return strings.Contains(c.Ask(session, "hello"), word) })
	}
	first := load.Medians(1, g.Start, answer)
	again := load.Medians(11, g.Stop, g.Start, answer, func() { c.Ask(session, "hello") }, reload)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(again[1], "ms-ready")
	b.ReportMetric(again[1]+again[2], "ms-answer")
	b.ReportMetric(first[0]+first[1], "ms-first-answer")
	b.ReportMetric(again[3], "ms-turn")
	b.ReportMetric(again[4], "ms-reload")
}
