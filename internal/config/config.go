// Package config holds a server's settings, under the names, spellings and
// error texts of Redis and Valkey.
//
// The code that obeys a setting fetches a typed handle once and may then read
// it from any goroutine without a lock. Every change, whether from a file,
// flags or CONFIG SET, is gathered in a draft and takes effect whole or not at
// all. One mutex serialises changes; readers never take it.
package config

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Config is the settings of one server.
type Config struct {
	cells  []cell           // in the catalogue's order
	byName map[string]*cell // aliases too; never changes

	mu       sync.Mutex
	watchers []watcher
	renames  []Rename
	file     string

	users        []User
	currentUsers func(included []User) ([]User, error)
}

// cell holds the current value of one setting.
type cell struct {
	*setting
	name  string
	value atomic.Pointer[value]
}

// value is a parsed setting. It never changes once a cell holds it.
type value struct {
	text string // as CONFIG GET prints it
	// unabridged is set if text leaves something out.
	unabridged string
	number     int64    // for numbers and booleans; a percentage is negated
	words      []string // for settings of several arguments
	limits     *[clientClasses]OutputLimit
	origin     string // where it was stated; empty for a default
}

// Rename is one rename-command directive.
type Rename struct {
	From, To string // an empty To removes the command
	Origin   string // file and line, or flag, for messages
}

// New returns the default settings.
func New() *Config {
	c := &Config{cells: make([]cell, len(catalogue)), byName: make(map[string]*cell)}
	for i := range catalogue {
		s := &c.cells[i]
		s.setting = &catalogue[i]
		s.name, _, _ = strings.Cut(s.names, " ")
		for name := range strings.FieldsSeq(s.names) {
			c.byName[name] = s
		}
		v, err := s.kind.parse(s.kind.split(s.initial), &value{})
		if err != nil {
			// Only dir can fail, in a working directory that is gone or
			// closed to us. A server that writes no file can still run.
			v = &value{text: s.initial}
		}
		s.value.Store(v)
	}
	return c
}

// File returns the absolute path of the file that LoadArgs read, or "".
func (c *Config) File() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.file
}

// Renames returns the rename-command directives in the order they were read.
func (c *Config) Renames() []Rename {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.renames)
}

// Stated reports whether the user gave the setting a value, even its default.
// It panics if the name is unknown.
func (c *Config) Stated(name string) bool {
	return c.cell(name).value.Load().origin != ""
}

// Sensitive reports whether the value given for name must stay out of logs.
func (c *Config) Sensitive(name string) bool {
	s := c.public(name)
	return s != nil && s.marks&sensitive != 0
}

// Path returns the file that a setting such as logfile names, or "" if none.
// Redis makes dir its working directory; servers that share a process cannot,
// so a relative name is joined to dir here.
func (c *Config) Path(name string) string {
	return within(c.String("dir").Load(), c.String(name).Load())
}

func within(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Get returns a setting as CONFIG GET prints it. The name may be in any case.
func (c *Config) Get(name string) (text string, found bool) {
	s := c.public(name)
	if s == nil {
		return "", false
	}
	return s.value.Load().text, true
}

// All yields the names, aliases among them, and values that "CONFIG GET *" lists.
func (c *Config) All() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for i := range c.cells {
			s := &c.cells[i]
			for name := range strings.FieldsSeq(s.names) {
				if s.marks&(hidden|fileOnly) == 0 && !yield(name, s.value.Load().text) {
					return
				}
			}
		}
	}
}

// public returns the setting that CONFIG knows by a user's name for it, or nil.
func (c *Config) public(name string) *cell {
	if s := c.byName[strings.ToLower(name)]; s != nil && s.marks&fileOnly == 0 {
		return s
	}
	return nil
}

// cell returns the setting that our own code names.
func (c *Config) cell(name string) *cell {
	s := c.byName[name]
	if s == nil {
		panic(fmt.Sprintf("config: no setting is named %q", name))
	}
	return s
}
