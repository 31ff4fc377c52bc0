//go:build linux

package soak

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// disk is a folder that can be filled: a small tmpfs, where one may be mounted.
type disk struct {
	t       *testing.T
	folder  string
	mounted bool
}

func newDisk(t *testing.T) *disk {
	folder, err := os.MkdirTemp("/tmp", "crewgate-disk-") //nolint:usetesting // PostgreSQL's user cannot enter a test's own folder.
	must(t, err)
	// It must fill only on purpose, and PostgreSQL's tables and log grow by about 50 MB a round.
	size := fmt.Sprintf("size=%dm", sized(192, 768))
	d := &disk{t: t, folder: folder, mounted: !*noMount && unix.Mount("tmpfs", folder, "tmpfs", 0, size) == nil}
	t.Cleanup(func() {
		if d.mounted {
			must(t, unix.Unmount(folder, unix.MNT_DETACH))
		}
		must(t, os.RemoveAll(folder))
	})
	must(t, os.Chmod(folder, 0o755))
	if !d.mounted {
		t.Log("no tmpfs is mounted, so a limit on the size of files stands in for the full disk")
	}
	return d
}

// fill leaves no room for a process and its children, until free is called. Without a tmpfs, that needs its own limit.
func (d *disk) fill(pid int) (free func()) {
	if !d.mounted {
		d.limit(pid, 128<<10)
		return func() { d.limit(pid, unix.RLIM_INFINITY) }
	}
	ballast, err := os.Create(filepath.Join(d.folder, "ballast"))
	must(d.t, err)
	defer ballast.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, unix.ENOSPC) {
		d.t.Fatal(err)
	}
	return func() { must(d.t, os.Remove(ballast.Name())) }
}

func (d *disk) limit(pid int, size uint64) {
	// A process that has been killed has no children, and needs no limit.
	for _, pid := range append(childrenOf(pid), pid) {
		if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); !errors.Is(err, unix.ESRCH) {
			must(d.t, err)
		}
	}
}
