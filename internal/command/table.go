package command

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/spec"
)

// Command is a spec with its handler.
type Command struct {
	Spec *spec.Command
	// Handler is nil for a container that does nothing without a subcommand.
	Handler Handler
	// ID numbers a table's commands and subcommands from 0.
	ID int
	// KeyAt is the position of the command's only key, or 0.
	KeyAt int
	// MemberAt is the position of an element that the command looks up, or 0.
	MemberAt int
	// Simple is set for a command on one key that neither blocks nor steers its connection.
	Simple bool
	// IsOpen, unless nil, says whether a call needs the open transaction.
	IsOpen func(args [][]byte) bool
	// Immediate commands run at once, even between MULTI and EXEC.
	Immediate bool
	// WhileSubscribed commands may be run by a RESP2 client that has subscriptions.
	WhileSubscribed bool
	// Forbidden, unless nil, says why a client may not even queue the command.
	Forbidden func(*Client) error
	// MayWrite commands wait during CLIENT PAUSE WRITE, though their spec is not Write.
	MayWrite bool
	// MayWriteIf, unless nil, is MayWrite for only some calls.
	MayWriteIf func(args [][]byte) bool
	// FlagsOf, unless nil, gives a call's flags in place of the spec's.
	FlagsOf func(args [][]byte) spec.Flag

	name           string // what clients call it
	sample         uint64
	sampleSuffices bool
	subcommands    []*Command
}

// Open declares that the command reaches keys that its spec does not name.
func (c *Command) Open() *Command { return c.OpenIf(func([][]byte) bool { return true }) }

// OpenIf is Open for only some calls. Their arity fits but nothing else is checked.
func (c *Command) OpenIf(isOpen func(args [][]byte) bool) *Command {
	c.IsOpen, c.Simple = isOpen, false
	return c
}

// Member declares which argument is a field or member to be looked up in the
// key's value, so that the lookup can be prefetched.
func (c *Command) Member(at int) *Command {
	c.MemberAt = at
	return c
}

// Subcommands returns those that are registered.
func (c *Command) Subcommands() []*Command { return c.subcommands }

// Subcommand finds one by its word, in any case.
func (c *Command) Subcommand(word []byte) *Command {
	for _, sub := range c.subcommands {
		if Is(word, sub.name) {
			return sub
		}
	}
	return nil
}

const tableBits = 11

// Table holds a server's commands. It must not change once the server listens.
type Table struct {
	Hooks
	slots    [1 << tableBits]*Command
	commands []*Command
	byID     []*Command
}

// NewTable returns an empty table.
func NewTable() *Table {
	t := &Table{}
	t.SlowNanos.Store(-1)
	return t
}

// Add registers a command or subcommand. A subcommand's container is added with it.
func (t *Table) Add(s *spec.Command, handler Handler) *Command {
	c := t.ensure(s)
	if c.Handler != nil {
		panic("command: " + s.Name + " is registered twice")
	}
	c.Handler = handler
	return c
}

func (t *Table) ensure(s *spec.Command) *Command {
	if at := slices.IndexFunc(t.byID, func(c *Command) bool { return c.Spec == s }); at >= 0 {
		return t.byID[at]
	}
	c := &Command{Spec: s, ID: len(t.byID), KeyAt: s.SingleKeyIndex(), name: s.Word()}
	c.Simple = c.KeyAt != 0 && s.Flags&spec.Blocking == 0
	t.byID = append(t.byID, c)
	if c.name == s.Name {
		t.commands = append(t.commands, c)
		t.place(c)
		return c
	}
	all := spec.All()
	parent := t.ensure(all[slices.IndexFunc(all, func(p *spec.Command) bool { return slices.Contains(p.Subcommands, s) })])
	parent.subcommands = append(parent.subcommands, c)
	return c
}

func (t *Table) place(c *Command) {
	c.sample = sampleOf([]byte(c.name))
	c.sampleSuffices = len(c.name) <= sampleBytes && strings.Trim(c.name, "abcdefghijklmnopqrstuvwxyz") == ""
	at := slotOf(c.sample)
	for t.slots[at] != nil {
		at = (at + 1) % len(t.slots)
	}
	t.slots[at] = c
}

const sampleBytes = 8

// sampleOf packs the two ends of a name into a word, with its letters in lower
// case. Together with its length, that settles a short name made of letters.
func sampleOf(name []byte) uint64 {
	const lowerCase = 0x2020202020202020
	switch n := len(name); {
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(name)) | uint64(binary.LittleEndian.Uint32(name[n-4:]))<<32 | lowerCase
	case n > 0:
		return uint64(name[0]) | uint64(name[n/2])<<8 | uint64(name[n-1])<<16 | lowerCase
	}
	return 0
}

func slotOf(sample uint64) int { return int(sample * 0x9e3779b97f4a7c15 >> (64 - tableBits)) }

// Find returns the top-level command with a name, in any case, or nil.
func (t *Table) Find(name []byte) *Command {
	sample := sampleOf(name)
	for at := slotOf(sample); ; at = (at + 1) & (len(t.slots) - 1) {
		if c := t.slots[at]; c == nil || c.sample == sample && len(c.name) == len(name) && (c.sampleSuffices || Is(name, c.name)) {
			return c
		}
	}
}

// Resolve finds the command or subcommand that args call, and checks the arity.
// With the error for a wrong arity it returns the command too.
func (t *Table) Resolve(args [][]byte) (*Command, error) {
	return t.Find(args[0]).resolve(args)
}

// ResolveOriginal is Resolve by the name that a command has unless it is renamed.
// The journal uses those for the commands that the server itself makes up.
func (t *Table) ResolveOriginal(args [][]byte) (*Command, error) {
	var found *Command
	for _, c := range t.byID {
		if Is(args[0], c.Spec.Name) && c.Spec.Word() == c.Spec.Name {
			found = c
		}
	}
	return found.resolve(args)
}

func (c *Command) resolve(args [][]byte) (*Command, error) {
	if c == nil {
		return nil, errUnknownCommand(args)
	}
	if c.subcommands != nil && len(args) > 1 {
		if c = c.Subcommand(args[1]); c == nil {
			return nil, Errorf("ERR unknown subcommand '%.128s'. Try %s HELP.", args[1], strings.ToUpper(string(args[0])))
		}
	}
	if !c.Spec.Accepts(len(args)) || c.Handler == nil {
		return c, ErrArity(c.Spec.Name)
	}
	return c, nil
}

// Commands returns the top-level commands, in the order of their registration.
func (t *Table) Commands() []*Command { return t.commands }

// ByID returns every command and subcommand, each at the position of its ID.
func (t *Table) ByID() []*Command { return t.byID }

// Rename makes a command answer only to another name, or to none if that is empty.
func (t *Table) Rename(from, to string) error {
	c := t.Find([]byte(from))
	switch {
	case c == nil:
		return fmt.Errorf("there is no command %q", from)
	case t.Find([]byte(to)) != nil:
		return fmt.Errorf("the new name of %q is already a command", from)
	case to == "":
		t.commands = slices.DeleteFunc(t.commands, func(other *Command) bool { return other == c })
	}
	c.name = string(lower([]byte(to)))
	clear(t.slots[:])
	for _, c := range t.commands {
		t.place(c)
	}
	return nil
}

func lower(b []byte) []byte {
	for i, c := range b {
		b[i] = fold(c)
	}
	return b
}
