// Package postgres gives a test a PostgreSQL server of its own, on a private socket.
package postgres

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crewgate/crewgate/internal/testkit"
)

// nobody runs the server for root, whom it refuses.
const nobody = 65534

// Server is stopped and removed with its test.
type Server struct {
	// URL names an empty database, whose owner is no superuser.
	URL string
	// Folder holds the socket, the log and, in data, the cluster.
	Folder string

	tb       testing.TB
	programs string
	process  *exec.Cmd
}

// Start returns a server that takes connections.
func Start(tb testing.TB) *Server {
	tb.Helper()
	return StartIn(tb, "/tmp")
}

// StartIn is Start under a folder that anyone may enter, and whose path is short enough for a socket's.
func StartIn(tb testing.TB, parent string) *Server {
	tb.Helper()
	s := &Server{tb: tb, programs: findPrograms(tb)}
	folder, err := os.MkdirTemp(parent, "crewgate-pg-") //nolint:usetesting // A test's own folder is private, and too long for a socket's path.
	s.check(err)
	s.Folder, s.URL = folder, "postgres://crewgate@/crewgate?host="+folder
	tb.Cleanup(func() {
		s.Crash()
		_ = os.RemoveAll(folder)
	})
	if os.Geteuid() == 0 {
		s.check(os.Chown(folder, nobody, nobody))
	}
	s.check(os.Chmod(folder, 0o755))
	if said, err := s.command("initdb", "--no-sync", "--auth=trust", "--username=admin", "--encoding=UTF8", "--no-locale", "data").CombinedOutput(); err != nil {
		tb.Fatalf("initdb: %v\n%s", err, said)
	}
	s.Resume()
	s.Admin("CREATE ROLE crewgate LOGIN")
	s.Admin("CREATE DATABASE crewgate OWNER crewgate")
	return s
}

func findPrograms(tb testing.TB) string {
	tb.Helper()
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, _ = filepath.EvalSymlinks(initdb)
		return filepath.Dir(initdb)
	}
	// Debian keeps them off the PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		testkit.Missing(tb, "install PostgreSQL's server to run this test")
	}
	return filepath.Dir(found[len(found)-1])
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, name), args...)
	if cmd.Dir, cmd.Env = s.Folder, []string{"LC_ALL=C"}; os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Resume starts the server again after Crash.
func (s *Server) Resume() {
	s.tb.Helper()
	log, err := os.OpenFile(filepath.Join(s.Folder, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	s.check(err)
	defer log.Close()
	s.process = s.command("postgres", "-D", "data", "-k", s.Folder, "-c", "listen_addresses=", "-c", "shared_buffers=32MB")
	s.process.Stderr = log
	s.check(s.process.Start())
	for deadline := time.Now().Add(time.Minute); !s.Answers(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.tb.Fatalf("PostgreSQL did not start:\n%s", s.log())
		}
	}
}

// Answers reports whether the server is up.
func (s *Server) Answers() bool { return s.admin("SELECT 1") == nil }

// Crash ends the server at once, so that it must recover from its log.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait()
		s.process = nil
	}
}

// PID is the running server's process id.
func (s *Server) PID() int { return s.process.Process.Pid }

// Admin runs a statement as the superuser, connected to another database.
func (s *Server) Admin(statement string) {
	s.tb.Helper()
	s.check(s.admin(statement))
}

func (s *Server) admin(statement string) error {
	conn, err := pgx.Connect(s.tb.Context(), "postgres://admin@/postgres?host="+s.Folder)
	if err != nil {
		return err
	}
	defer conn.Close(s.tb.Context())
	_, err = conn.Exec(s.tb.Context(), statement)
	return err
}

func (s *Server) log() string {
	text, _ := os.ReadFile(filepath.Join(s.Folder, "log"))
	return string(text)
}

func (s *Server) check(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}
