package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// shortestSecret keeps a placeholder key such as "ollama" from counting as one.
const shortestSecret = 8

func (e *examination) files(context.Context) []Check {
	checks := e.stateFolder()
	if e.Config != nil {
		for _, file := range e.Config.Files() {
			checks = append(checks, e.configFile(file)...)
		}
	}
	if len(checks) == 0 {
		return []Check{fine("no other user can read the state or the secrets, or change the config")}
	}
	return checks
}

func (e *examination) stateFolder() []Check {
	const elsewhere = "run this as the user whose gateway it is, or set CREWGATE_HOME to another folder"
	info, err := os.Stat(e.Home)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return []Check{failure(err.Error(), elsewhere)}
	case !info.IsDir() || unix.Access(e.Home, unix.R_OK|unix.W_OK|unix.X_OK) != nil:
		return []Check{failure(e.Home+" is not a folder that this user can write in", elsewhere)}
	}
	var checks []Check
	if info.Mode()&0o077 != 0 {
		checks = append(checks, warning(fmt.Sprintf("%s, which holds the conversations, is open to other users (mode %o)", e.Home, info.Mode().Perm()), "run "+command("chmod", "700", e.Home)))
	}
	// A command that was once run with sudo leaves such files.
	entries, _ := os.ReadDir(e.Home) // Access has shown that it can be read.
	for _, entry := range entries {
		if file, err := entry.Info(); err == nil && file.Mode().IsRegular() && file.Mode()&0o044 == 0 && ownerOf(file) != ownerOf(info) && ownerOf(info) != 0 {
			path := filepath.Join(e.Home, entry.Name())
			checks = append(checks, failure(path+" is private to another user than the state folder's", "as root, run "+command("chown", fmt.Sprint(ownerOf(info)), path)))
		}
	}
	return checks
}

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// configFile leaves the group's rights alone, as a service's user often reads by them.
func (e *examination) configFile(path string) []Check {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	mode, fix := info.Mode().Perm(), "run "+command("chmod", "o-rwx", path)
	switch {
	case mode&0o002 != 0:
		return []Check{failure(fmt.Sprintf("%s, which says who may do what, is writable by every user (mode %o)", path, mode), fix)}
	case mode&0o004 != 0 && e.holdsSecret(path):
		return []Check{warning(fmt.Sprintf("%s holds a secret, and is readable by every user (mode %o)", path, mode), fix+", and replace the secret if others use this machine")}
	}
	return nil
}

func (e *examination) holdsSecret(path string) bool {
	text, _ := os.ReadFile(path) // The config reports a file that cannot be read.
	// Without its NULs, a key in UTF-16 reads as it does in UTF-8.
	text = bytes.ReplaceAll(text, []byte{0}, nil)
	return slices.ContainsFunc(e.Config.Secrets(), func(secret string) bool {
		return len(secret) >= shortestSecret && bytes.Contains(text, []byte(secret))
	})
}
