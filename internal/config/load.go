package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/resp"
)

// LoadArgs reads redis-server's command line, without the program's name:
//
//	[redis.conf] [-] [--setting value ...] [-]
//
// The file comes first, then stdin if a "-" asks for it, then the flags. Values
// that the server cannot honour are judged last, so a flag can override them.
// An error names the file and line or the flag, and leaves c unchanged.
func (c *Config) LoadArgs(args []string, stdin io.Reader) error {
	return c.load(func(l *loader) error {
		if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
			var err error
			if l.file, err = filepath.Abs(args[0]); err != nil {
				return err
			}
			if err := l.include(args[0]); err != nil {
				return err
			}
			args = args[1:]
		}
		if flags := cutDash(args); len(flags) < len(args) {
			if err := l.stream("standard input", stdin); err != nil {
				return err
			}
			args = flags
		}
		return l.flags(args)
	})
}

func cutDash(args []string) []string {
	if len(args) > 0 && args[0] == "-" {
		args = args[1:]
	}
	if len(args) > 0 && args[len(args)-1] == "-" {
		args = args[:len(args)-1]
	}
	return args
}

// LoadText reads text in the format of redis.conf; errors call it name.
func (c *Config) LoadText(name, text string) error {
	return c.load(func(l *loader) error { return l.stream(name, strings.NewReader(text)) })
}

// loader gathers start-up settings into a draft.
type loader struct {
	draft
	file      string
	renames   []Rename
	users     []User
	open      []fs.FileInfo // the files being read, outermost first
	readBytes int
}

func (c *Config) load(read func(*loader) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := loader{draft: draft{config: c}, file: c.file}
	if err := read(&l); err != nil {
		return err
	}
	l.settleAppendOnly()
	if err := l.settleCluster(); err != nil {
		return err
	}
	if f := l.commit(); f != nil {
		return located(f.culprit.after.origin, f.culprit.name, f.cause)
	}
	c.file, c.renames, c.users = l.file, append(c.renames, l.renames...), append(c.users, l.users...)
	return nil
}

// settleAppendOnly gives an unstated appendonly its default, which is no only beside
// `save ""`: that is how Redis's users ask for a pure cache. CONFIG SET never comes
// here, so taking away the save rules of a running server leaves its log on.
func (l *loader) settleAppendOnly() {
	s, save := l.config.cell("appendonly"), l.config.cell("save")
	if l.value(s).origin != "" || l.find(save) == nil {
		return
	}
	text := s.initial
	if l.value(save).text == "" {
		text = "no"
	}
	_ = l.set(s, s.name, []string{text}, "") // both texts parse
}

// settleCluster leaves a cluster's node with one database, as Redis does whatever the
// databases setting says, and refuses the settings that cannot hold there.
func (l *loader) settleCluster() error {
	if l.value(l.config.cell("cluster-enabled")).text != "yes" {
		return nil
	}
	for _, row := range []struct{ name, harmless, reason string }{
		{"cluster-databases", "1", "a cluster has only database 0"},
		{"replicaof", "", "not allowed in cluster mode; use CLUSTER REPLICATE"},
	} {
		if v := l.value(l.config.cell(row.name)); v.text != row.harmless {
			return located(v.origin, row.name, refusal(row.reason))
		}
	}
	s := l.config.cell("databases")
	return l.set(s, s.name, []string{"1"}, l.value(s).origin)
}

// Origins other than a file and line.
const (
	fromFlag = "command line"
	fromCode = "setting"
)

// located says where an error arose. It never includes the value, which could
// be a password.
func located(origin, name string, cause error) error {
	switch origin {
	case fromFlag:
		return fmt.Errorf("--%s: %w", name, cause)
	case fromCode:
		return fmt.Errorf("%s: %w", name, cause)
	}
	return fmt.Errorf("%s: %s: %w", origin, name, cause)
}

// flags reads each "--name" and the values up to the next one as a line.
func (l *loader) flags(args []string) error {
	isFlag := func(arg string) bool { return strings.HasPrefix(arg, "--") }
	for len(args) > 0 {
		// One argument may hold a whole line, as in "--port 6380".
		words, ok := splitLine(strings.TrimPrefix(args[0], "--"))
		if !ok || len(words) == 0 {
			return fmt.Errorf("%s: a flag is empty or has unbalanced quotes", fromFlag)
		}
		end := 1
		if name := strings.ToLower(words[0]); len(words) == 1 {
			bare := len(args) == 1 || isFlag(args[1])
			if bare && (name == "save" || name == "sentinel") {
				words = append(words, "")
			} else if len(args) > 1 {
				end++ // the first value may itself start with "--"
			}
		}
		for end < len(args) && !isFlag(args[end]) {
			end++
		}
		if err := l.line(fromFlag, append(words, args[1:end]...)); err != nil {
			return err
		}
		args = args[end:]
	}
	return nil
}

func splitLine(line string) (words []string, ok bool) {
	args, ok := resp.SplitArgs([]byte(line))
	for _, arg := range args {
		words = append(words, string(arg))
	}
	return words, ok
}

var errQuotes = errors.New("unbalanced quotes")

// line reads a name and its arguments.
func (l *loader) line(origin string, words []string) error {
	name, args := strings.ToLower(words[0]), words[1:]
	s := l.config.byName[name]
	if s == nil {
		return l.config.unknown(origin, name)
	}
	if err := l.directive(s, name, args, origin); err != nil {
		if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "#") }) {
			err = fmt.Errorf("%w (a comment needs a line of its own)", err)
		}
		return located(origin, name, err)
	}
	return nil
}

// pair reads a name and a value in the form that CONFIG SET takes.
func (l *loader) pair(name, text string) error {
	s := l.config.byName[strings.ToLower(name)]
	if s == nil || s.marks&fileOnly != 0 {
		return l.line(fromCode, []string{name, text})
	}
	if err := l.set(s, name, s.kind.split(text), fromCode); err != nil {
		return located(fromCode, name, err)
	}
	return nil
}

func (l *loader) directive(s *cell, name string, args []string, origin string) error {
	isList := s.kind.shape == wordsShape
	if len(args) == 0 && name == "save" {
		// A template with no rules leaves this. It drops the default ones, but none that was stated.
		if l.value(s).origin != "" {
			return nil
		}
		return l.set(s, name, nil, origin)
	}
	if len(args) == 0 || len(args) > 1 && !isList {
		return errArgumentCount
	}
	if isList && len(args) == 1 {
		// A list may also come as one quoted argument, which may be empty.
		var ok bool
		if args, ok = splitLine(args[0]); !ok {
			return errQuotes
		}
	}
	switch {
	case name == "include":
		return l.include(args[0])
	case name == "rename-command" && len(args) != 2, name == "user" && len(args) == 0:
		return errArgumentCount
	case name == "user":
		l.users = append(l.users, User{Name: args[0], Rules: args[1:], Origin: origin})
		return nil
	case name == "rename-command":
		l.renames = append(l.renames, Rename{From: args[0], To: args[1], Origin: origin})
		return nil
	case s.marks&fileOnly != 0 && len(args) == 0:
		args = []string{name} // such a directive counts by its presence
	}
	if old := l.value(s); s.marks&cumulative != 0 && len(args) > 0 && old.origin != "" {
		// Each line parses all the earlier ones again.
		if len(old.words) > maxCumulativeWords {
			return errors.New("too many values")
		}
		args = slices.Concat(old.words, args)
	}
	return l.set(s, name, args, origin)
}
