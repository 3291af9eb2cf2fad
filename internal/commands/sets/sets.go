// Package sets holds the commands on sets.
package sets

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/set"
)

// Register adds the commands to a table.
func Register(t *command.Table) {
	t.Add(&spec.SAdd, add).Member(2)
	t.Add(&spec.SCard, card)
	t.Add(&spec.SDiff, replying(difference))
	t.Add(&spec.SDiffStore, storing(difference, "sdiffstore"))
	t.Add(&spec.SInter, replying(intersection))
	t.Add(&spec.SInterCard, interCard)
	t.Add(&spec.SInterStore, storing(intersection, "sinterstore"))
	t.Add(&spec.SIsMember, isMember).Member(2)
	t.Add(&spec.SMembers, members)
	t.Add(&spec.SMIsMember, areMembers).Member(2)
	t.Add(&spec.SMove, move)
	t.Add(&spec.SPop, pop)
	t.Add(&spec.SRandMember, randMember)
	t.Add(&spec.SRem, remove).Member(2)
	t.Add(&spec.SScan, scan)
	t.Add(&spec.SUnion, union)
	t.Add(&spec.SUnionStore, storing(concatenation, "sunionstore"))
}

// read opens the call's first key for reading.
func read(c *command.Call) (set.Set, error) {
	e, err := c.Tx.Read(c.Args[1], store.Set)
	return set.Of(e), err
}

// write opens a key for changing.
func write(c *command.Call, key []byte, event store.Event) (set.Set, error) {
	e, err := c.Tx.Write(key, store.Set, event)
	return set.Of(e), err
}
