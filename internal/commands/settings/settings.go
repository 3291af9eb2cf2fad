// Package settings is the CONFIG command. What the settings are, and how they
// change, is the business of package config.
package settings

import (
	"bytes"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/glob"
	"github.com/quoitdb/quoit/internal/spec"
)

type family struct {
	config     *config.Config
	protection *config.String
	resetStats func()
}

// Register adds CONFIG's subcommands. RESETSTAT calls resetStats.
func Register(t *command.Table, cfg *config.Config, resetStats func()) {
	f := &family{config: cfg, protection: cfg.String("enable-protected-configs"), resetStats: resetStats}
	t.Add(&spec.ConfigGet, f.get)
	t.Add(&spec.ConfigSet, f.set)
	t.Add(&spec.ConfigResetStat, f.resetStat)
	t.Add(&spec.ConfigRewrite, f.rewrite)
}

func (f *family) get(c *command.Call) error {
	var pairs [][2]string
	seen := make(map[string]bool)
	add := func(name, text string) {
		if lower := strings.ToLower(name); !seen[lower] {
			seen[lower] = true
			pairs = append(pairs, [2]string{name, text})
		}
	}
	for _, arg := range c.Args[2:] {
		if bytes.ContainsAny(arg, "*?[") {
			for name, text := range f.config.All() {
				if glob.Match(arg, []byte(name), true) {
					add(name, text)
				}
			}
		} else if text, found := f.config.Get(string(arg)); found {
			// An exact name comes back as the client spelled it.
			add(string(arg), text)
		}
	}
	c.Reply.Map(len(pairs))
	for _, pair := range pairs {
		c.Reply.BulkString(pair[0])
		c.Reply.BulkString(pair[1])
	}
	return nil
}

func (f *family) set(c *command.Call) error {
	if len(c.Args)%2 != 0 {
		return command.ErrSyntax
	}
	var pairs [][2]string
	for pair := range slices.Chunk(c.Args[2:], 2) {
		pairs = append(pairs, [2]string{string(pair[0]), string(pair[1])})
	}
	protection := f.protection.Load()
	return reply(c, f.config.Update(pairs, protection == "yes" || protection == "local" && c.Client.Local))
}

func (f *family) resetStat(c *command.Call) error {
	f.resetStats()
	return reply(c, nil)
}

func (f *family) rewrite(c *command.Call) error {
	return reply(c, f.config.Rewrite())
}

// reply answers OK, or gives one of package config's errors its code.
func reply(c *command.Call, err error) error {
	if err != nil {
		return command.Errorf("ERR %v", err)
	}
	c.Reply.OK()
	return nil
}
