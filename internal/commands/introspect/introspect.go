// Package introspect lets clients ask which commands a server has: COMMAND,
// its subcommands, and every container's HELP. The answers come from the specs
// of the commands in the table, so they never promise what has no handler.
package introspect

import (
	"bytes"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/glob"
	"github.com/quoitdb/quoit/internal/spec"
)

// Register adds COMMAND, and HELP to each container that lacks it. It must come
// after the other families, whose containers it could not see otherwise.
func Register(t *command.Table) {
	h := handlers{t}
	t.Add(&spec.CommandCmd, h.info)
	t.Add(&spec.CommandCount, h.count)
	t.Add(&spec.CommandList, h.list)
	t.Add(&spec.CommandInfo, h.info)
	t.Add(&spec.CommandDocs, h.docs)
	t.Add(&spec.CommandGetKeys, h.getKeys)
	t.Add(&spec.CommandGetKeysAndFlags, h.getKeysAndFlags)
	addHelp(t)
}

type handlers struct {
	table *command.Table
}

func (h handlers) count(c *command.Call) error {
	c.Reply.Int(len(h.table.Commands()))
	return nil
}

func (h handlers) info(c *command.Call) error {
	writeInfos(c.Reply, h.requested(c.Args))
	return nil
}

func (h handlers) docs(c *command.Call) error {
	known := slices.DeleteFunc(h.requested(c.Args), func(found *command.Command) bool { return found == nil })
	writeDocs(c.Reply, known)
	return nil
}

// requested returns, in a new slice, the commands named after the subcommand,
// with nil for each unknown name. Naming none asks for all.
func (h handlers) requested(args [][]byte) []*command.Command {
	if len(args) <= 2 {
		return slices.Clone(h.table.Commands())
	}
	var commands []*command.Command
	for _, name := range args[2:] {
		parent, child, nested := bytes.Cut(name, []byte("|"))
		found := h.table.Find(parent)
		if found != nil && nested {
			found = found.Subcommand(child)
		}
		commands = append(commands, found)
	}
	return commands
}

func (h handlers) list(c *command.Call) error {
	wanted, err := parseFilter(c.Args[2:])
	if err != nil {
		return err
	}
	var names []string
	for _, top := range h.table.Commands() {
		for _, found := range append([]*command.Command{top}, top.Subcommands()...) {
			if wanted(found.Spec) {
				names = append(names, found.Spec.Name)
			}
		}
	}
	c.Reply.Array(len(names))
	for _, name := range names {
		c.Reply.BulkString(name)
	}
	return nil
}

// parseFilter reads "[FILTERBY MODULE|ACLCAT|PATTERN value]".
func parseFilter(args [][]byte) (func(*spec.Command) bool, error) {
	switch {
	case len(args) == 0:
		return func(*spec.Command) bool { return true }, nil
	case len(args) != 3 || !command.Is(args[0], "filterby"):
		return nil, command.ErrSyntax
	case command.Is(args[1], "module"):
		// Every command is built in.
		return func(*spec.Command) bool { return false }, nil
	case command.Is(args[1], "aclcat"):
		category := spec.CategoryNamed(args[2])
		return func(s *spec.Command) bool { return s.Categories()&category != 0 }, nil
	case command.Is(args[1], "pattern"):
		return func(s *spec.Command) bool { return glob.Match(args[2], []byte(s.Name), true) }, nil
	}
	return nil, command.ErrSyntax
}
