package undo

import "mcpconsole/engine/record"

// A change is what one call did to one path.
type change struct {
	id   int64
	call record.ID
	// gitDir is the git directory that the path belongs to, if it is one of git's own.
	gitDir, path  string
	before, after entry
	doubt         doubt
	// guarded is true until it has been decided whether to take the change back.
	guarded bool
}

// addChange joins a change to the one that the call has already made to the path, if there is one.
func (db *database) addChange(c change) error {
	var first change
	const query = "SELECT id, before, after, doubt FROM changes WHERE call = ? AND git_dir = ? AND path = ?"
	if err := db.row(query, []any{c.call, c.gitDir, c.path}, &first.id, &first.before, &first.after, &first.doubt); err != nil {
		return err
	}
	switch {
	case first.id == 0:
	case first.after.same(c.after):
		// The project and the named paths have both seen the change. One of them may hold what the other leaves out.
		if first.before.omitted == held || !first.before.same(c.before) {
			c.before = first.before
		}
		c.doubt = min(c.doubt, first.doubt)
	case first.after.same(c.before):
		c.before = first.before
		c.doubt = max(c.doubt, first.doubt)
	default:
		c.before = first.before
		c.doubt = interleaved
	}
	if c.before.same(c.after) {
		return db.exec("DELETE FROM changes WHERE id = ?", first.id)
	}
	const upsert = `INSERT INTO changes (call, git_dir, path, is_directory, doubt, guarded, before, after) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET (is_directory, doubt, guarded, before, after) = (?4, ?5, ?6, ?7, ?8)`
	isDirectory := c.before.kind != regular && c.before.kind != link && c.after.kind != regular && c.after.kind != link
	return db.exec(upsert, c.call, c.gitDir, c.path, isDirectory, int64(c.doubt), c.guarded, c.before, c.after)
}

// countChanges sums up a call's changes in its own row, so that listing calls need not read them.
func (db *database) countChanges(call record.ID) error {
	return db.exec(`UPDATE calls SET (files, directories, git, unsure) = (SELECT
		count(*) FILTER (WHERE git_dir = '' AND NOT is_directory), count(*) FILTER (WHERE git_dir = '' AND is_directory),
		count(*) FILTER (WHERE git_dir != '') > 0, count(*) FILTER (WHERE doubt != 0) > 0 FROM changes WHERE call = ?1) WHERE id = ?1`, call)
}
