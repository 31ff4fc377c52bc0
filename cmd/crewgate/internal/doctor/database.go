package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/backup"
	"github.com/crewgate/crewgate/internal/store"
)

const (
	leastRoom       = 64 << 20
	comfortableRoom = 512 << 20
)

func (e *examination) database(ctx context.Context) []Check {
	if err := backup.CheckWhole(e.Home); err != nil {
		return []Check{failure(err.Error(), "restore the same backup again; until then the gateway does not start")}
	}
	found, err := store.Examine(ctx, e.Database)
	checks := []Check{e.condition(ctx, found, err)}
	var disk unix.Statfs_t
	if unix.Statfs(e.Home, &disk) == nil {
		checks = append(checks, room(int64(disk.Bavail)*int64(disk.Bsize), found.Bytes)) //nolint:unconvert // The types differ on macOS.
	}
	return checks
}

func (e *examination) condition(ctx context.Context, found store.Condition, err error) Check {
	const restore = "stop the gateway, and run `crewgate restore --replace FILE` with your latest backup"
	name := e.Database
	postgres := !filepath.IsAbs(name)
	if postgres {
		// The URL may hold a password.
		name = "the database at storage.url"
	}
	switch {
	case postgres && err != nil:
		return failure(err.Error(), "start PostgreSQL, or mend storage.url")
	case postgres && found.Format == 0:
		return fine("PostgreSQL answers; the first start makes the tables")
	case errors.Is(err, fs.ErrNotExist):
		return fine("there is none yet; the first start makes it")
	case errors.Is(err, fs.ErrPermission):
		return failure(err.Error(), "run this as the user whose gateway it is")
	case found.Format > found.Latest:
		return failure(fmt.Sprintf("%s has format %d, from a newer release; this one knows up to %d", name, found.Format, found.Latest),
			"install the newer release again, or run `crewgate restore --replace FILE` with a backup from before the upgrade")
	case err != nil && ctx.Err() != nil:
		return warning(fmt.Sprintf("%s (%s) could not be read in %s", name, size(found.Bytes), startTime), "try again when the disk is less busy")
	case err != nil:
		return failure("it cannot be read: "+err.Error(), restore)
	case len(found.Faults) > 0:
		return failure(name+" is damaged: "+strings.Join(found.Faults, "; "), restore)
	case found.Format < found.Latest:
		return fine(fmt.Sprintf("sound, %s; the next start takes it from format %d to %d", size(found.Bytes), found.Format, found.Latest))
	}
	return fine(fmt.Sprintf("sound, %s, format %d", size(found.Bytes), found.Format))
}

func room(free, databaseBytes int64) Check {
	const fix = "free some space, lower storage.retentionDays, or move the state folder and set CREWGATE_HOME"
	finding := size(free) + " free on its disk"
	switch {
	case free < leastRoom:
		return failure("only "+finding+"; a gateway that cannot write takes no messages", fix)
	case free < comfortableRoom+databaseBytes:
		return warning("only "+finding+"; a backup or an upgrade needs room for a copy", fix)
	}
	return fine(finding)
}

func size(bytes int64) string { return units.BytesSize(float64(bytes)) }
