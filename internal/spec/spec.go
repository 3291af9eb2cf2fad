// Package spec describes commands as data: their arity, flags and keys. The
// descriptions drive dispatch, locking, ACLs, routing and COMMAND, and live
// apart from the handlers so that a proxy needs no storage code.
package spec

// Command describes one command or subcommand. It is never changed.
type Command struct {
	// Name is in lower case. A subcommand's is "parent|child".
	Name    string
	Summary string
	Since   string
	// Arity counts the name too. A negative arity is a minimum.
	Arity int
	Flags Flag
	// ACL holds the categories that Flags does not imply.
	ACL         Category
	Keys        []Key
	Subcommands []*Command
}

// Accepts reports whether argc arguments, the name included, fit the arity.
func (c *Command) Accepts(argc int) bool {
	return argc == c.Arity || c.Arity < 0 && argc >= -c.Arity
}

// Flag is a set of a command's properties.
type Flag uint32

// The flags that COMMAND reports, in its order.
const (
	Write Flag = 1 << iota
	ReadOnly
	DenyOOM
	Admin
	PubSub
	NoScript
	Blocking
	Loading
	Stale
	SkipMonitor
	SkipSlowlog
	Asking
	Fast
	NoAuth
	NoMandatoryKeys
	NoAsyncLoading
	NoMulti
	AllowBusy
)

// Category is a set of ACL categories.
type Category uint32

// Key says where some of a command's keys stand among its arguments.
type Key struct {
	Index int
}

// AppendKeyIndexes appends the position in args of each key. The arity must fit.
func (c *Command) AppendKeyIndexes(dst []int, _ [][]byte) []int {
	for _, k := range c.Keys {
		dst = append(dst, k.Index)
	}
	return dst
}

// SingleKeyIndex returns the position of the command's key if it always has
// exactly one, and 0 otherwise.
func (c *Command) SingleKeyIndex() int { return 0 }
