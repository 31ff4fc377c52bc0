package prompt

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
)

//go:embed seed
var seed embed.FS

// Setting is who is speaking to which agent, and where it works.
type Setting struct {
	Config *configs.Config
	Agent  configs.Agent
	// Workdir is on the gateway. Root is the working folder as the tools know it,
	// and Place describes where that is if it is Remote.
	Workdir     string
	Root, Place string
	Remote      bool
	// Private says that only owners can read the conversation.
	Private bool
	// Instructions come from the calling program.
	Instructions string
}

// Facts reads the agent's workspace.
func Facts(s Setting) ([]Fact, error) {
	defaults := s.Config.Agents.Defaults
	names := []string{"AGENTS.md", "SOUL.md", "TOOLS.md", "IDENTITY.md", "RULES.md"}
	if s.Private {
		names = append(names, "USER.md", "BOOTSTRAP.md", "MEMORY.md", "TASKS.md")
	}
	r := reader{perFile: defaults.BootstrapMaxChars, left: defaults.BootstrapTotalMaxChars, secrets: s.Config.Secrets()}
	facts, err := r.read(s.Agent.Workspace, names...)
	if err != nil {
		return nil, err
	}
	for i := 0; s.Remote && i < len(facts); i++ {
		// A path of the gateway's would lead the tools nowhere.
		facts[i].Title = filepath.Base(facts[i].Title)
	}
	if s.Workdir != s.Agent.Workspace && !s.Agent.External {
		project, err := r.read(s.Workdir, "AGENTS.md")
		if err != nil {
			return nil, err
		}
		if len(project) > 0 {
			project[0].Title = cmp.Or(s.Root, ".") + "/AGENTS.md"
		}
		facts = append(facts, project...)
	}
	facts = append(facts, Fact{"Runtime", describe(s)})
	if s.Instructions != "" {
		facts = append(facts, Fact{"Instructions from the calling program", s.Instructions})
	}
	return facts, nil
}

func describe(s Setting) string {
	identity := s.Agent.Identity
	name := strings.TrimSpace(cmp.Or(identity.Name, s.Agent.Name, s.Agent.ID) + " " + identity.Emoji)
	text := fmt.Sprintf("Your name: %s\nWorking folder: %s\n%s", name, cmp.Or(s.Root, "."), cmp.Or(s.Place, "System: "+runtime.GOOS+"/"+runtime.GOARCH))
	if identity.Theme != "" {
		text += "\nYour character: " + identity.Theme
	}
	return text
}

// EnsureWorkspace creates a workspace whole or not at all, and never touches one that exists.
func EnsureWorkspace(cfg *configs.Config, agent configs.Agent) error {
	if err := create(agent.Workspace, !cfg.Agents.Defaults.SkipBootstrap); err != nil {
		return fmt.Errorf("create the workspace of agent %s: %w", agent.ID, err)
	}
	return nil
}

func create(dir string, seeded bool) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), ".workspace-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if seeded {
		files, err := fs.Sub(seed, "seed")
		if err != nil {
			return err
		}
		if err := os.CopyFS(draft, files); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// reader reads prompt files within their limits, which count characters.
type reader struct {
	perFile, left int
	secrets       []string
}

func (r *reader) read(dir string, names ...string) ([]Fact, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open the working folder: %w", err)
	}
	defer root.Close()
	var facts []Fact
	for _, name := range names {
		text, err := r.readFile(root, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			text = fmt.Sprintf("[This file could not be read: %v. Tell the person.]", err)
		}
		if text != "" {
			facts = append(facts, Fact{filepath.Join(dir, name), text})
		}
	}
	return facts, nil
}

func (r *reader) readFile(root *os.Root, name string) (string, error) {
	// Without O_NONBLOCK, a pipe in the file's place would hang the run.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", cmp.Or(err, errors.New("it is not a regular file"))
	}
	limit := min(r.perFile, r.left)
	const slack = 4096 // A secret that straddles the limit is read whole, and so masked.
	most := int64(limit)*utf8.UTFMax + slack
	raw := bytes.NewBuffer(make([]byte, 0, min(info.Size(), most)+bytes.MinRead))
	if _, err := raw.ReadFrom(io.LimitReader(file, most)); err != nil {
		return "", err
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw.Bytes())
	if err != nil {
		return "", err
	}
	text := security.Mask(strings.TrimSpace(strings.ReplaceAll(string(decoded), "\r\n", "\n")), r.secrets)
	length := utf8.RuneCountInString(text)
	r.left -= min(length, limit)
	if length > limit {
		text = fmt.Sprintf("%s\n[Cut after %d characters. Read the file for the rest.]", string([]rune(text)[:limit]), limit)
	}
	return text, nil
}
