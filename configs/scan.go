package configs

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/crewgate/crewgate/configs/internal/disk"
	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/configs/internal/source"
)

// Scan governs the script scanner.
type Scan struct {
	// Mode is inform (default), enforce or off.
	Mode string `json:"mode" enum:"inform enforce off"`
	// Policy is the scanner's YAML file. The default is the one that TOOL_SAFETY_POLICY_PATH names, if any.
	Policy string `json:"policy" config:"path"`
	// PolicyText is that file's content.
	PolicyText string `json:"-"`
}

// finishScan reads the policy file as a part of the config, so that it is watched,
// withheld from tools, and kept with the last good version. It adds the file to files.
func (l *loader) finishScan(req source.Request, files source.Files) {
	const key = "security.scan.policy"
	s := &l.config.Security.Scan
	s.Mode, s.Policy = cmp.Or(s.Mode, "inform"), l.fromHome(key, cmp.Or(s.Policy, l.env.Get("TOOL_SAFETY_POLICY_PATH")))
	if s.Policy == "" {
		return
	}
	if absolute, err := filepath.Abs(s.Policy); err == nil {
		s.Policy = absolute
	}
	l.env.Files = append(l.env.Files, s.Policy)
	var err error
	data, given := req.Overlay[s.Policy]
	if !given {
		data, err = disk.Read(s.Policy, doc.MaxBytes)
	}
	if err == nil {
		files[s.Policy] = data
		s.PolicyText, err = doc.Decode(data)
	}
	if err != nil {
		l.errorf(key, "the scan policy %s cannot be read: %v", s.Policy, err)
	} else if isBlank(data) && req.Truncated != nil && req.Truncated(s.Policy) {
		l.errorf(key, "%s is empty, as if cut off; restore it with `crewgate config rollback`, or write {} in it for the defaults", s.Policy)
	}
	for _, agent := range l.config.Agents.Entries {
		if strings.HasPrefix(s.Policy, agent.Workspace+string(filepath.Separator)) {
			l.errorf(key, "%s is in a workspace, where an agent could change it; move it", s.Policy)
			return
		}
	}
}
