//go:build linux

package soak

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// processesIn returns the live processes whose working folder is in a folder, whoever their parents now are.
func processesIn(folder string) (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd") // The pattern is sound.
	for _, link := range links {
		if at, _ := os.Readlink(link); strings.HasPrefix(at+"/", folder+"/") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// childrenOf returns a process's children, and so its zombies too.
func childrenOf(parent int) (pids []int) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		if pid, _ := strconv.Atoi(filepath.Base(folder)); statusOf(pid, "PPid") == parent {
			pids = append(pids, pid)
		}
	}
	return pids
}

// statusOf returns a number that the kernel keeps of a process, such as VmRSS in KiB.
func statusOf(pid int, name string) int {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	return numberAfter(string(text), name+":")
}

// numberAfter returns -1 if no line starts with the word.
func numberAfter(text, word string) int {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); slices.Index(fields, word) == 0 && len(fields) > 1 {
			n, _ := strconv.Atoi(fields[1])
			return n
		}
	}
	return -1
}
