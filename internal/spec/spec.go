// Package spec describes commands as data: their arity, flags and keys. The
// descriptions drive dispatch, locking, ACLs, routing and COMMAND, and live
// apart from the handlers so that a proxy needs no storage code.
//
// Each command is a variable named after it, such as GetDel or ClientSetName.
// Nothing here changes after start-up, so all of it is safe to share. Wherever
// a function takes args, they are a whole command line, the name at index 0.
package spec

import "strings"

// Command describes one command or subcommand. It is never changed.
type Command struct {
	// Name is in lower case. A subcommand's is "parent|child".
	Name string
	// Arity counts the name too. A negative arity is a minimum.
	Arity int
	Flags Flag
	// ACL holds the categories that Flags does not imply.
	ACL         Category
	Tips        Tip
	Keys        []Key
	Subcommands []*Command

	Group   Group
	Summary string
	// Syntax is the grammar of what follows the name; see Arguments.
	Syntax string
	// Since and DeprecatedSince are versions of Redis, or of Valkey for a
	// command that only it has.
	Since           string
	DeprecatedSince string
	// ReplacedBy says what to use instead of a deprecated command.
	ReplacedBy string
	// Internal marks a command meant for servers and tests, not applications.
	Internal bool
	Origin   Origin
}

// Origin is the server that a command comes from.
type Origin uint8

// The origins. Redis has no command of the other two.
const (
	OfRedis Origin = iota
	OfValkey
	OfQuoit
)

// Accepts reports whether argc arguments, the name included, fit the arity.
func (c *Command) Accepts(argc int) bool {
	return argc == c.Arity || c.Arity < 0 && argc >= -c.Arity
}

// Word returns the last word of the name: "get" for both GET and CONFIG GET.
func (c *Command) Word() string {
	return c.Name[strings.IndexByte(c.Name, '|')+1:]
}

// Categories returns every ACL category of the command, the implied ones too.
func (c *Command) Categories() Category {
	all := c.ACL
	for _, rule := range [...]struct {
		flag    Flag
		implies Category
	}{
		{Write, CatWrite},
		{ReadOnly, CatRead},
		{Admin, CatAdmin | CatDangerous},
		{PubSub, CatPubSub},
		{Fast, CatFast},
		{Blocking, CatBlocking},
	} {
		if c.Flags&rule.flag != 0 {
			all |= rule.implies
		}
	}
	if all&CatScripting != 0 {
		all &^= CatRead // so that a right to read is not one to run scripts
	}
	if all&CatFast == 0 {
		all |= CatSlow
	}
	return all
}

// Group is the heading under which a command is documented.
type Group string

// The groups that COMMAND DOCS reports.
const (
	GroupBitmap       Group = "bitmap"
	GroupCluster      Group = "cluster"
	GroupConnection   Group = "connection"
	GroupGeneric      Group = "generic"
	GroupGeo          Group = "geo"
	GroupHash         Group = "hash"
	GroupHyperLogLog  Group = "hyperloglog"
	GroupList         Group = "list"
	GroupPubSub       Group = "pubsub"
	GroupScripting    Group = "scripting"
	GroupServer       Group = "server"
	GroupSet          Group = "set"
	GroupSortedSet    Group = "sorted-set"
	GroupStream       Group = "stream"
	GroupString       Group = "string"
	GroupTransactions Group = "transactions"
)
