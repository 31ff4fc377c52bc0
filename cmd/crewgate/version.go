package main

import "runtime/debug"

// builtVersion falls back on what Go recorded, for a build that the Makefile did not make.
func builtVersion(stamped string) string {
	if info, ok := debug.ReadBuildInfo(); ok && stamped == "dev" && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return stamped
}
