package sandbox

import (
	"cmp"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/sandbox/internal/docker"
	"github.com/crewgate/crewgate/sandbox/internal/folders"
)

// standIn runs the commands of a gateway that is root. By convention no account has this id.
const standIn = 65532

// order is a Box under one config: all that decides what its container is like.
type order struct {
	cfg *configs.Config
	Box
	// key is the same for boxes that share a container, and digest for those that want it alike.
	key, digest string
}

func newOrder(cfg *configs.Config, b Box) order {
	s, defaults := b.Agent.Sandbox, cfg.Agents.Defaults.Sandbox
	agent, session := b.Agent.ID, ""
	switch {
	case s.Scope == "session":
		session = b.SessionID
	case s.Scope == "shared" && s.WorkspaceAccess == defaults.WorkspaceAccess && reflect.DeepEqual(s.Docker, defaults.Docker):
		// Agents with settings of their own would keep replacing each other's container.
		agent = ""
	}
	environ := cfg.Environ()
	return order{
		cfg: cfg, Box: b,
		key: digestOf(agent, session, b.Space, b.Workdir, b.Private, cfg.ShelvesOf(b.Agent)),
		digest: digestOf(s.Docker, s.WorkspaceAccess, cfg.Files(),
			docker.Getenv(environ, "DOCKER_HOST"), docker.Getenv(environ, "CREWGATE_RUNNER")),
	}
}

func digestOf(parts ...any) string {
	encoded, _ := json.Marshal(parts) // plain data always encodes
	return Digest(encoded)[:24]
}

// folder is the host's side of the working folder.
func (o order) folder() string {
	if o.usesScratch() && !o.worksForCustomer() {
		return filepath.Join(sandboxesDir(o.cfg), "scratch", o.key)
	}
	return o.Workdir
}

// worksForCustomer reports whether Workdir is already one customer's or group's alone.
func (o order) worksForCustomer() bool {
	return o.Agent.External && filepath.Dir(o.Workdir) == o.cfg.CustomersOf(o.Agent.ID)
}

func (o order) writable() bool { return o.usesScratch() || o.Agent.Sandbox.WorkspaceAccess == "rw" }

// handover is nil unless the gateway is root. A project that root owns is not
// the gateway's to give away, as a workspace is.
func (o order) handover(spec docker.Spec, folder fs.FileInfo) *folders.Handover {
	if os.Geteuid() != 0 {
		return nil
	}
	work := spec.Binds[0].Source
	h := &folders.Handover{To: folders.User{UID: spec.UID, GID: spec.GID}}
	if o.usesScratch() || folders.Holds(o.Agent.Workspace, work) || o.writable() && folders.OwnerOf(folder).UID == spec.UID {
		h.Folders = append(h.Folders, work)
	}
	return h
}

func mirrorsDir(cfg *configs.Config) string {
	return filepath.Join(sandboxesDir(cfg), "kept"+cfg.Replica)
}

// spec makes the folders that a container needs, and describes it. Its first bind is the working folder.
func (o order) spec(name, socket string) (docker.Spec, error) {
	settings := o.Agent.Sandbox.Docker
	spec := docker.Spec{
		Name: name, Settings: settings,
		Labels: docker.Labels{Home: o.cfg.Home, Folder: o.folder(), Agent: o.Agent.ID, Scope: o.Agent.Sandbox.Scope, Digest: o.digest, Replica: o.cfg.Replica},
	}
	var err error
	if spec.Runner, err = findRunner(o.cfg); err != nil {
		return spec, err
	}
	if spec.Binds, err = o.mounts(name, socket); err != nil {
		return spec, err
	}
	user, err := o.user()
	spec.UID, spec.GID, spec.Tmpfs = user.UID, user.GID, o.tmpfs(user)
	return spec, err
}

func (o order) user() (folders.User, error) {
	if uid, gid, _ := strings.Cut(o.Agent.Sandbox.Docker.User, ":"); uid != "" {
		// The config's loader has checked them.
		u, _ := strconv.Atoi(uid)
		g, _ := strconv.Atoi(cmp.Or(gid, uid))
		return folders.User{UID: u, GID: g}, nil
	}
	if os.Geteuid() != 0 {
		return folders.User{UID: os.Geteuid(), GID: os.Getegid()}, nil
	}
	info, err := os.Stat(o.folder())
	if err != nil {
		return folders.User{}, err
	}
	owner := folders.OwnerOf(info)
	return folders.User{UID: cmp.Or(owner.UID, standIn), GID: cmp.Or(owner.GID, standIn)}, nil
}

func (o order) tmpfs(user folders.User) map[string]string {
	settings := o.Agent.Sandbox.Docker
	// Files there count as memory, so a full folder must come before the limit does.
	base := fmt.Sprintf("rw,exec,nosuid,nodev,uid=%d,gid=%d,size=%d", user.UID, user.GID, settings.MemoryBytes/2)
	mounts := map[string]string{homeInside: base}
	if folders.Below("/root", o.KeptDir) {
		// An image's own /root would bar the way to kept output.
		mounts["/root"] = base
	}
	for _, entry := range settings.Tmpfs {
		folder, options, _ := strings.Cut(entry, ":")
		mounts[filepath.Clean(folder)] = strings.TrimSuffix(base+","+options, ",")
	}
	delete(mounts, settings.Workdir)
	for _, bind := range settings.Mounts {
		delete(mounts, bind.Target)
	}
	return mounts
}

func findRunner(cfg *configs.Config) (string, error) {
	const fix = "`make install` and the packages put it beside crewgate, and CREWGATE_RUNNER names another place"
	path := docker.Getenv(cfg.Environ(), "CREWGATE_RUNNER")
	if path == "" {
		self, err := os.Executable()
		if err == nil {
			self, err = filepath.EvalSymlinks(self)
		}
		if err != nil {
			return "", fmt.Errorf("crewgate-runner was not found (%w); %s", err, fix)
		}
		path = filepath.Join(filepath.Dir(self), "crewgate-runner")
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("crewgate-runner was not found (%w); %s", err, fix)
	}
	program, err := elf.Open(path)
	if err == nil {
		defer program.Close()
	}
	if err != nil || slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "", fmt.Errorf("%s is not crewgate-runner as a static Linux program; %s", path, fix)
	}
	return path, nil
}
