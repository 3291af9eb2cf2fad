package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// watcher is a function to call when any of some settings changes.
type watcher struct {
	cells []*cell
	apply func() error
	// reloads marks a watcher of OnSet.
	reloads bool
}

// OnChange has apply called, once per change, after any of the named settings
// has taken a different value. If an apply fails, every setting in the change
// gets its old value back, and those applies that have run are called again.
//
// Apply runs under the lock that serialises changes. It may use handles, Get,
// Path and Stated, but no other method of the Config.
func (c *Config) OnChange(apply func() error, names ...string) {
	c.watch(watcher{apply: apply}, names)
}

// OnSet is OnChange for settings that name files to read again: apply is called
// even when a setting is given the value it has. An apply that fails must have
// had no effect, and is not called again.
func (c *Config) OnSet(apply func() error, names ...string) {
	c.watch(watcher{apply: apply, reloads: true}, names)
}

func (c *Config) watch(w watcher, names []string) {
	for _, name := range names {
		w.cells = append(w.cells, c.cell(name))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchers = append(c.watchers, w)
}

// Set changes settings at start-up, when even immutable ones may change. Each
// pair is a name and a value as CONFIG SET takes them.
func (c *Config) Set(pairs ...[2]string) error {
	return c.load(func(l *loader) error {
		for _, pair := range pairs {
			if err := l.pair(pair[0], pair[1]); err != nil {
				return err
			}
		}
		return nil
	})
}

// Update is CONFIG SET. Its errors are Redis's, without the leading "ERR".
func (c *Config) Update(pairs [][2]string, allowProtected bool) error {
	if err := c.checkNames(pairs, allowProtected); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	d := draft{config: c}
	for _, pair := range pairs {
		name := strings.ToLower(pair[0])
		s := c.cell(name)
		if err := d.set(s, name, s.kind.split(pair[1]), "CONFIG SET"); err != nil {
			return updateError(name, err)
		}
	}
	if f := d.commit(); f != nil {
		return updateError(f.culprit.name, f.cause)
	}
	return nil
}

// checkNames comes before any value is read, as it does in Redis.
func (c *Config) checkNames(pairs [][2]string, allowProtected bool) error {
	for i, pair := range pairs {
		name := pair[0]
		switch s := c.public(name); {
		case s == nil:
			return refusal("Unknown option or number of arguments for CONFIG SET - '" + name + "'")
		case s.marks&immutable != 0:
			return updateError(name, refusal("can't set immutable config"))
		case s.marks&protected != 0 && !allowProtected:
			return updateError(name, refusal("can't set protected config"))
		case slices.ContainsFunc(pairs[:i], func(p [2]string) bool { return strings.EqualFold(p[0], name) }):
			return updateError(name, refusal("duplicate parameter"))
		}
	}
	return nil
}

func updateError(name string, cause error) error {
	return fmt.Errorf("CONFIG SET failed (possibly related to argument '%s') - %w", name, cause)
}

// draft is a set of changes that have not taken effect. Its user holds config.mu.
type draft struct {
	config  *Config
	changes []change // at most one per setting
}

type change struct {
	cell          *cell
	name          string // the alias that the user chose
	before, after *value
}

// failure is why a draft could not take effect.
type failure struct {
	culprit *change
	cause   error
}

func (d *draft) find(s *cell) *change {
	if i := slices.IndexFunc(d.changes, func(c change) bool { return c.cell == s }); i >= 0 {
		return &d.changes[i]
	}
	return nil
}

// value returns what s would hold if the draft took effect.
func (d *draft) value(s *cell) *value {
	if c := d.find(s); c != nil {
		return c.after
	}
	return s.value.Load()
}

func (d *draft) set(s *cell, name string, args []string, origin string) error {
	v, err := s.kind.parse(args, d.value(s))
	if err != nil {
		return err
	}
	v.origin = origin
	next := change{cell: s, name: name, before: s.value.Load(), after: v}
	if c := d.find(s); c != nil {
		*c = next
	} else {
		d.changes = append(d.changes, next)
	}
	return nil
}

func (d *draft) commit() *failure {
	if f := d.checkSupported(); f != nil {
		return f
	}
	for _, c := range d.changes {
		c.cell.value.Store(c.after)
	}
	for i, w := range d.config.watchers {
		if c := d.trigger(w); c != nil {
			if err := w.apply(); err != nil {
				affected := d.config.watchers[:i+1]
				if w.reloads {
					affected = affected[:i]
				}
				return &failure{c, errors.Join(err, d.undo(affected))}
			}
		}
	}
	return nil
}

func (d *draft) undo(watchers []watcher) (err error) {
	for _, c := range d.changes {
		c.cell.value.Store(c.before)
	}
	for _, w := range watchers {
		if c := d.trigger(w); c != nil {
			if cause := w.apply(); cause != nil {
				err = errors.Join(err, fmt.Errorf("restoring %s failed too: %w", c.name, cause))
			}
		}
	}
	return err
}

// trigger returns the first change that concerns w, or nil.
func (d *draft) trigger(w watcher) *change {
	for i, c := range d.changes {
		if (w.reloads || c.after.text != c.before.text) && slices.Contains(w.cells, c.cell) {
			return &d.changes[i]
		}
	}
	return nil
}
