package introspect

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
)

const (
	errNoSuchCommand command.Error = "ERR Invalid command specified"
	errKeyless       command.Error = "ERR The command has no key arguments"
	errBadArity      command.Error = "ERR Invalid number of arguments specified for command"
	errBadArguments  command.Error = "ERR Invalid arguments specified for command"
)

func (h handlers) getKeys(c *command.Call) error {
	return h.replyPerKey(c, func(key []byte, _ spec.Mode) { c.Reply.Bulk(key) })
}

func (h handlers) getKeysAndFlags(c *command.Call) error {
	return h.replyPerKey(c, func(key []byte, mode spec.Mode) {
		c.Reply.Array(2)
		c.Reply.Bulk(key)
		writeNames(c.Reply, "", mode.Names())
	})
}

// replyPerKey writes an array with an element for each key of the command line
// that follows the subcommand.
func (h handlers) replyPerKey(c *command.Call, write func(key []byte, mode spec.Mode)) error {
	line := c.Args[2:]
	found, err := h.table.Resolve(line)
	switch {
	case found == nil:
		return errNoSuchCommand
	case !found.Spec.HasKeys():
		return errKeyless
	case err != nil:
		return errBadArity
	}
	uses, _ := found.Spec.AppendKeyUses(nil, line) // A bad count is answered like no keys.
	if len(uses) == 0 && found.Spec.Flags&spec.NoMandatoryKeys == 0 {
		return errBadArguments
	}
	c.Reply.Array(len(uses))
	for _, use := range uses {
		write(line[use.Index], use.Mode)
	}
	return nil
}
