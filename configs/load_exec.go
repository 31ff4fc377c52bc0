package configs

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs/internal/decode"
	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/configs/internal/openclaw"
	"github.com/crewgate/crewgate/configs/internal/source"
)

const execApprovalsKey = "execApprovals"

// readExecApprovals loads exec-approvals.json as a part of the config, so that it
// is watched, and has a last good version, like the rest.
func (l *loader) readExecApprovals(req source.Request) source.Document {
	req.Path, req.MayBeAbsent = filepath.Join(l.home, "exec-approvals.json"), true
	document := source.Assemble(req, &l.report)
	openclaw.RespellExecApprovals(document.Root, execApprovalsKey, &l.report)
	if version := document.Root.Get("version"); version != nil && version.Text != "1" && version.Text != "1.0" {
		l.report.Errorf(execApprovalsKey+".version", version, "only version 1 of this file is known; write it in that form, or upgrade Crewgate")
	}
	file := &l.config.ExecApprovals
	l.decoder.Into(file, document.Root, decode.Place{Path: execApprovalsKey, Shape: execApprovalsKey, Strict: true, Needed: true})

	file.Defaults.Key = execApprovalsKey + ".defaults"
	l.finishAllowlist(&file.Defaults.Allowlist, file.Defaults.Key)
	for _, id := range slices.Sorted(maps.Keys(file.Agents)) {
		rules := file.Agents[id]
		rules.Key = doc.Join(execApprovalsKey+".agents", id)
		l.finishAllowlist(&rules.Allowlist, rules.Key)
		if _, known := l.config.Agents.Entries[id]; !known && id != "*" {
			l.warnf(rules.Key, "there is no such agent, so this has no effect")
		}
		file.Agents[id] = rules
	}
	return document
}

// finishAllowlist drops the entries that cannot be applied as written, which allows less.
func (l *loader) finishAllowlist(entries *[]AllowEntry, parent string) {
	var kept []AllowEntry
	for i, entry := range *entries {
		key := doc.JoinIndex(parent+".allowlist", i)
		var err error
		if entry.ArgPattern != "" {
			entry.Args, err = regexp.Compile(entry.ArgPattern)
		}
		switch n := l.node(key); {
		case n == nil:
		case err != nil:
			l.warnf(key+".argPattern", "this entry allows nothing, as its argPattern is not in RE2's syntax: %v", err)
		case entry.Pattern == "":
			l.warnf(key, "this entry has no pattern, so it allows nothing")
		case !strings.Contains(entry.Pattern, "/") && strings.Contains(entry.Pattern, " "):
			l.warnf(key, "this entry allows nothing, as a pattern names only a program; its arguments go in argPattern")
		default:
			entry.Source = position(n.File, n.Line)
			kept = append(kept, entry)
		}
	}
	*entries = kept
}
