package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/crewgate/crewgate/internal/store"
)

// importFiles copies the workspaces, the skills, and all that a re-pointed path leads to.
func (m *move) importFiles(ctx context.Context) {
	for _, name := range []string{"workspace", "skills"} {
		m.paths.want(m.Source.path(name), m.paths.target(name))
	}
	for _, id := range sortedKeys(m.cfg.Agents.Entries) {
		m.paths.want(m.Source.path("workspace-"+id), m.paths.target("workspace-"+id))
		if workspace := m.cfg.Agents.Entries[id].Workspace; holds(m.home, workspace) {
			m.paths.want(m.Source.path("agents", id, "agent", "workshop-skills"), filepath.Join(workspace, ".agents", "skills"))
		}
	}
	seeds := m.newSeeds(ctx)
	// A link can add to the list.
	for i := 0; i < len(m.paths.copies) && ctx.Err() == nil; i++ {
		if t := m.paths.copies[i]; !slices.ContainsFunc(m.paths.copies, t.partOf) {
			(&copier{move: m, transfer: t, seeds: seeds, counts: map[string]int{}}).run(ctx)
		}
	}
}

// partOf reports whether copying another does the work of t. A link on the way is copied as a link.
func (t transfer) partOf(other transfer) bool {
	name, ok := below(other.to, t.to)
	return ok && name != "." && filepath.Join(other.from, name) == t.from
}

// copier copies one file or tree.
type copier struct {
	*move
	transfer
	seeds   seeds
	counts  map[string]int
	records []store.Write
}

func (c *copier) run(ctx context.Context) {
	const recordsPerCommit, namedKept = 500, 5
	var kept []string
	root := resolve(c.from)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name, _ := below(root, path)
		status := Failed
		if err == nil {
			status, err = c.copy(ctx, path, filepath.Join(c.to, name), entry)
		}
		if err != nil && ctx.Err() == nil {
			c.fail("files", filepath.Join(c.from, name), err)
		}
		if entry != nil && entry.IsDir() {
			if err != nil || status == Kept {
				return fs.SkipDir
			}
		} else if c.counts[status]++; status == Kept && len(kept) < namedKept {
			kept = append(kept, name)
		}
		if len(c.records) < recordsPerCommit {
			return ctx.Err()
		}
		return c.commit(ctx)
	})
	if err = cmp.Or(err, c.commit(ctx)); err != nil {
		c.fail("files", c.from, err)
		return
	}
	item := Item{Kind: "files", Name: c.from, As: c.to, Status: Unchanged}
	var notes []string
	if c.counts[Imported] > 0 {
		item.Status, notes = Imported, append(notes, counted(c.counts[Imported], "file"))
	}
	if len(kept) > 0 {
		notes = append(notes, fmt.Sprintf("%s changed or removed here, and left so: %s", counted(c.counts[Kept], "file"), strings.Join(kept, ", ")))
	}
	item.Note = strings.Join(notes, "; ")
	c.add(item)
}

func (c *copier) commit(ctx context.Context) error {
	records := c.records
	c.records = nil
	return c.db.Commit(context.WithoutCancel(ctx), records...)
}

func (c *copier) copy(ctx context.Context, from, to string, entry fs.DirEntry) (status string, err error) {
	if entry.IsDir() {
		return c.makeFolder(ctx, from, to)
	}
	info, err := entry.Info()
	if err != nil {
		return Failed, err
	}
	if !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0 {
		return Ignored, nil
	}
	item := c.itemOf(to)
	earlier, found, err := c.record(ctx, item)
	ours, absent := os.Lstat(to)
	switch {
	case err != nil:
		return Failed, err
	case absent != nil && found:
		return Kept, nil
	case absent != nil:
	case found && stampOf(ours) == earlier.State:
		if stampOf(info) == earlier.Origin {
			return Unchanged, nil
		}
	case stampOf(ours) == stampOf(info):
		// An import was cut short before it could note this one.
	case found || !c.seeds.match(to):
		return Kept, nil
	}
	if err := c.write(ctx, from, to, info); err != nil {
		return Failed, err
	}
	if ours, err = os.Lstat(to); err == nil {
		c.records = append(c.records, store.SaveImport(store.Import{Item: item, Origin: stampOf(info), State: stampOf(ours)}))
	}
	return Imported, nil
}

func (c *copier) itemOf(path string) string {
	name, _ := below(c.home, path)
	// A file's name need not be UTF-8, which the database's text must be.
	return fmt.Sprintf("file:%+q", name)
}

func (c *copier) makeFolder(ctx context.Context, from, to string) (status string, err error) {
	ours, absent := os.Lstat(to)
	switch {
	case from == resolve(c.home):
		// A workspace can be a link to the home folder.
		return Kept, nil
	case absent != nil && c.imported(ctx, c.itemOf(to)):
		return Kept, nil
	case absent == nil && !ours.IsDir():
		// An agent can make a link, and nothing is written through one.
		return Failed, fmt.Errorf("%s is a link or a file, so nothing is copied into it; move it away and import again", to)
	case c.DryRun:
		return Imported, nil
	}
	c.records = append(c.records, done(c.itemOf(to)))
	return Imported, c.mkdirAll(to)
}

// mkdirAll refuses a link that leads out of the state folder.
func (c *copier) mkdirAll(dir string) error {
	if !holds(c.home, dir) {
		return fmt.Errorf("%s leads out of the state folder, so nothing is copied into it", dir)
	}
	return os.MkdirAll(dir, 0o700)
}

func (c *copier) write(ctx context.Context, from, to string, info fs.FileInfo) error {
	target, err := c.linkTarget(from, info)
	if err != nil || c.DryRun {
		return err
	}
	if err := c.mkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	if target != "" {
		return renameio.Symlink(target, to)
	}
	// The source is still there after a power cut, so a sync for each file is not worth its time.
	draft := filepath.Join(filepath.Dir(to), ".crewgate-import")
	os.Remove(draft)
	if err := copyContent(ctx, from, draft); err != nil {
		os.Remove(draft)
		return err
	}
	if err := errors.Join(os.Chmod(draft, info.Mode().Perm()), os.Chtimes(draft, time.Time{}, info.ModTime())); err != nil {
		return err
	}
	return os.Rename(draft, to)
}

// linkTarget returns what a link's copy points at, which is never in the source. It is empty for a file.
func (c *copier) linkTarget(path string, info fs.FileInfo) (string, error) {
	if info.Mode().IsRegular() {
		return "", nil
	}
	written, err := os.Readlink(path)
	target := filepath.Clean(written)
	if !filepath.IsAbs(written) {
		target = filepath.Join(filepath.Dir(path), written)
	}
	if name, inside := below(resolve(c.from), target); inside && filepath.IsAbs(written) {
		return filepath.Join(c.to, name), err
	} else if inside {
		return written, err
	}
	return cmp.Or(c.paths.Path(target), target), err
}

func stampOf(info fs.FileInfo) string { return fmt.Sprint(info.Size(), ":", info.ModTime().UnixNano()) }

// copyContent makes a new, private file.
func copyContent(ctx context.Context, from, to string) error {
	const piece = 64 << 20
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	for err == nil {
		_, err = io.CopyN(out, in, piece)
		err = cmp.Or(ctx.Err(), err)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, out.Close())
}
