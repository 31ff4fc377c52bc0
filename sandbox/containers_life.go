package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/runner"
	"github.com/crewgate/crewgate/sandbox/internal/docker"
	"github.com/crewgate/crewgate/sandbox/internal/folders"
)

// startPatience bounds a start, but for its setupCommand.
const startPatience = 2 * time.Minute

// container is one container, from before its start until after its removal.
type container struct {
	order
	name    string
	created time.Time
	cancel  context.CancelCauseFunc
	ending  atomic.Bool
	// tasks end with the link.
	tasks sync.WaitGroup
	// oomKills is the kernel's count of processes killed for memory, when last read.
	oomKills atomic.Int64

	// ready is closed once these are set.
	ready    chan struct{}
	failure  error
	engine   *docker.Engine
	spec     docker.Spec
	link     *docker.Link
	remote   *runner.Remote
	mounted  fs.FileInfo
	handover *folders.Handover

	// gone is closed once these are set.
	gone    chan struct{}
	why     string
	removal error

	// Containers.mu guards these.
	users    int
	lastUsed time.Time
	owners   map[string]bool
}

func newContainer(o order, cancel context.CancelCauseFunc) *container {
	return &container{
		order: o, name: "crewgate-" + o.Agent.ID + "-" + strings.ToLower(rand.Text()[:10]),
		created: time.Now(), cancel: cancel, owners: map[string]bool{},
		ready: make(chan struct{}), gone: make(chan struct{}),
	}
}

func (b *container) end(why error) {
	b.ending.Store(true)
	b.cancel(why)
}

// lost reports whether the container failed to start, or its link has gone.
func (b *container) lost() bool {
	return isClosed(b.ready) && (b.failure != nil || isClosed(b.remote.Done()))
}

func (b *container) serves(o order) bool {
	if b.digest != o.digest || b.ending.Load() || b.lost() {
		return false
	}
	if !isClosed(b.ready) {
		return true
	}
	// A mount stays with a folder that was moved or deleted.
	now, err := os.Stat(o.folder())
	return err == nil && os.SameFile(now, b.mounted)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (b *container) timeLeft(p configs.SandboxPrune) (left time.Duration, ever bool) {
	left = math.MaxInt64
	if p.IdleHours > 0 {
		left = time.Duration(p.IdleHours*float64(time.Hour)) - time.Since(b.lastUsed)
	}
	if p.MaxAgeDays > 0 {
		left = min(left, time.Duration(p.MaxAgeDays*24*float64(time.Hour))-time.Since(b.created))
	}
	return left, b.users == 0 && left != math.MaxInt64
}

// live starts the container, waits for its end, and clears up.
func (b *container) live(ctx context.Context, c *Containers) {
	defer b.tasks.Wait()
	defer b.cancel(nil)
	defer close(b.gone)

	err := b.start(ctx, c)
	if err == nil {
		b.tasks.Go(func() { serveEgress(ctx, c.options, b.Box, b.remote.Egress()) })
		err = b.prepare(ctx)
	}
	if err != nil {
		b.failure = fmt.Errorf("the sandbox cannot start: %w", b.explainStart(ctx, err))
		b.remove(ctx, c)
		close(b.ready)
		return
	}
	c.options.Log.Info("sandbox started", "container", b.name, "image", b.spec.Settings.Image, "folder", b.folder(), "uid", b.spec.UID)
	close(b.ready)

	select {
	case <-ctx.Done():
		b.why = context.Cause(ctx).Error()
	case <-b.remote.Done():
		b.why = b.engine.Why(ctx, b.spec, b.link)
	}
	c.options.Log.Info("sandbox ended", "container", b.name, "why", b.why)
	b.remove(ctx, c)
}

func (b *container) start(ctx context.Context, c *Containers) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	if b.engine, err = docker.Dial(ctx, b.cfg.Environ()); err != nil {
		return err
	}
	if err := c.reclaim(ctx, b.engine, b.cfg); err != nil {
		c.options.Log.Warn("an earlier sandbox was not removed", "error", err)
	}
	if b.spec, err = b.order.spec(b.name, b.engine.Socket()); err != nil {
		return err
	}
	if b.mounted, err = os.Stat(b.spec.Binds[0].Source); err != nil {
		return err
	}
	var warnings []string
	if b.link, warnings, err = b.engine.Start(ctx, b.spec); err != nil {
		return err
	}
	for _, warning := range warnings {
		c.options.Log.Warn("the Docker engine warns of a sandbox", "container", b.name, "warning", warning)
	}
	if b.handover = b.order.handover(b.spec, b.mounted); b.handover != nil {
		b.handover.Run()
	}
	b.remote, err = runner.Connect(b.link)
	return err
}

func (b *container) explainStart(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, runner.ErrLinkLost):
		return fmt.Errorf("%s; check that crewgate-runner is built for the engine's processor, and the limits in sandbox.docker", b.engine.Why(ctx, b.spec, b.link))
	}
	return err
}

func (b *container) remove(ctx context.Context, c *Containers) {
	if b.link != nil {
		b.link.Close()
	}
	if b.remote != nil {
		b.remote.Close()
	}
	if b.engine == nil {
		return
	}
	defer b.engine.Close()
	if b.removal = errors.Join(b.engine.Remove(ctx, b.name), os.RemoveAll(b.mirror())); b.removal != nil {
		c.options.Log.Warn("a sandbox is left for the next start to remove", "container", b.name, "error", b.removal)
	}
}

func (b *container) mirror() string { return filepath.Join(mirrorsDir(b.cfg), b.name) }

// reclaim removes what a crash of the gateway or the engine left behind.
func (c *Containers) reclaim(ctx context.Context, engine *docker.Engine, cfg *configs.Config) error {
	found, err := engine.List(ctx, cfg.Home)
	for _, stray := range found {
		if stray.Replica == cfg.Replica && !c.knows(stray.Name) {
			err = errors.Join(err, engine.Remove(ctx, stray.Name))
		}
	}
	err = errors.Join(err, engine.RemoveVolumes(ctx, cfg.Home, c.knows))
	mirrors, _ := os.ReadDir(mirrorsDir(cfg))
	for _, mirror := range mirrors {
		if !c.knows(mirror.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(mirrorsDir(cfg), mirror.Name())))
		}
	}
	return err
}

func serveEgress(ctx context.Context, options ContainerOptions, b Box, l net.Listener) {
	if options.Egress != nil {
		options.Egress(ctx, b, l)
		return
	}
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		conn.Close()
	}
}
