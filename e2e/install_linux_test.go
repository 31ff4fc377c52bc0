package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// stranger is a user who is not root, with an empty home.
type stranger struct {
	t      *testing.T
	home   string
	env    []string
	rights *syscall.Credential
}

// openFolder is one that other users can reach, as a test's own is not.
func openFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("", "crewgate 安装 ") //nolint:usetesting // see above
	if err != nil || os.Chmod(dir, 0o755) != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func newStranger(t *testing.T, env ...string) *stranger {
	s := &stranger{t: t, home: openFolder(t), env: env}
	s.env = append(s.env, "HOME="+s.home, "CREWGATE_GATEWAY_PORT=0", "DOCKER_HOST=unix://"+s.home+"/none",
		"PATH="+s.home+"/.local/bin:"+s.home+"/usr/bin:/usr/bin:/bin")
	if os.Geteuid() == 0 {
		s.rights = &syscall.Credential{Uid: 54321, Gid: 54321}
		if err := os.Chown(s.home, 54321, 54321); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func (s *stranger) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.home, s.env, &syscall.SysProcAttr{Credential: s.rights}
	return cmd
}

func (s *stranger) run(script string) string {
	s.t.Helper()
	output, err := s.command(script).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (s *stranger) serve() {
	cmd := s.command("crewgate init --no-prompt; exec crewgate gateway")
	output, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err != nil || cmd.Start() != nil {
		s.t.Fatal("the gateway did not start", err)
	}
	s.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait()
	})
	readUntil(s.t, bufio.NewReader(output), "is ready at")
}

// packagedClone returns a clone of the working tree, from a git URL, after `make dist`.
func packagedClone(t *testing.T) string {
	testkit.Program(t, "git")
	testkit.Program(t, "dpkg-deb")
	n, clone := arrive(t, toolchain()...), openFolder(t)
	n.must(n.clone, "sh", "-ec", `umask 022; export GIT_CONFIG_GLOBAL=/dev/null
		git init -q; git add -A; git -c user.name=Ada -c user.email=ada@example.com commit -qm all; git tag v1.2.0-rc1
		git clone -q "file://$PWD" "$0"; make -C "$0" dist PLATFORMS="$1"`, clone, "linux/"+runtime.GOARCH)
	return clone
}

func TestEachWayToInstallRunsATurnOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	clone := packagedClone(t)
	for way, install := range map[string]string{
		// The stranger has no Go, so make takes the programs as built.
		"clone":   `make -C "$CLONE" -o build install`,
		"archive": `(cd "$CLONE/dist"; sha256sum -c SHA256SUMS); mkdir .local; tar -xzf "$CLONE"/dist/*.tar.gz --strip-components=1 -C .local`,
		"deb":     `test "$(dpkg-deb -f "$CLONE"/dist/*.deb Version)" = 1.2.0~rc1; dpkg-deb -x "$CLONE"/dist/*.deb .`,
	} {
		t.Run(way, func(t *testing.T) {
			model := fakemodel.New(t, fakemodel.Options{Script: rig.Steps(rig.Calls(rig.Tool("write", "path", "note.txt", "content", "installed")), says("It is written."))})
			s := newStranger(t, "CLONE="+clone, "ANTHROPIC_API_KEY="+fakemodel.Key, "ANTHROPIC_BASE_URL="+model.URL(fakemodel.Anthropic))
			s.run(install)
			program := strings.TrimSpace(s.run("command -v crewgate"))
			if _, err := os.Stat(program + "-runner"); err != nil {
				t.Error(err)
			}
			wantIn(t, s.run("crewgate --version"), "v1.2.0-rc1")
			s.serve()
			wantIn(t, s.run("crewgate chat -m 'Write a note.'; cat .crewgate/workspace/note.txt"), "It is written.", "installed")

			const library = "/usr/share/bash-completion/bash_completion"
			if _, err := os.Stat(library); err != nil {
				testkit.Missing(t, "install bash-completion to run this test")
			}
			s.env = append(s.env, "SHARE="+filepath.Join(program, "../../share"))
			wantIn(t, s.run(`set +e; . `+library+`; . "$SHARE/bash-completion/completions/crewgate"
				COMP_LINE='crewgate service unin' COMP_POINT=21 COMP_WORDS=(crewgate service unin) COMP_CWORD=2
				__start_crewgate 2>/dev/null; echo "<${COMPREPLY[*]}>"`), "<uninstall>")
		})
	}
	t.Run("uninstall leaves no file", func(t *testing.T) {
		const script = `for target in install uninstall; do make -s -C "$CLONE" -o build $target DESTDIR="$HOME/o'k" PREFIX=/opt/x >/dev/null; find . -type f | wc -l; done`
		if counts := newStranger(t, "CLONE="+clone).run(script); counts != "6\n0\n" {
			t.Errorf("the counts of files are %q", counts)
		}
	})
}
