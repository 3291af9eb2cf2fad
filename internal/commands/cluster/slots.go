package cluster

import (
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/gossip"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
)

// slotChange is what a subcommand does to the slots that it lists.
type slotChange func(*command.Call, slot.Set) topology.Change

// listingSlots makes the handler of a subcommand that lists single slots.
func (f *family) listingSlots(change slotChange) command.Handler {
	return func(c *command.Call) error {
		ends := make([][]byte, 0, 2*len(c.Args))
		for _, arg := range c.Args[2:] {
			ends = append(ends, arg, arg)
		}
		return f.editRanges(c, ends, change)
	}
}

// listingRanges makes the handler of one that lists first and last slots.
func (f *family) listingRanges(s *spec.Command, change slotChange) command.Handler {
	return func(c *command.Call) error {
		if len(c.Args)%2 != 0 {
			return command.ErrArity(s.Name)
		}
		return f.editRanges(c, c.Args[2:], change)
	}
}

func (f *family) editRanges(c *command.Call, ends [][]byte, change slotChange) error {
	slots, err := command.SlotRanges(ends)
	if err != nil {
		return err
	}
	return f.submit(c, &edit{change: change(c, slots)})
}

func (f *family) claim(_ *command.Call, slots slot.Set) topology.Change {
	return topology.Change{Claim: &topology.Claim{Node: f.Self(), Slots: slots}}
}

// release takes slots from another primary only if that is down, or in a transaction,
// which can claim them in the same step. In Redis a live owner announces them again, and
// redis-cli's fix counts on that: to obey it would take the whole cluster down.
func (f *family) release(c *command.Call, slots slot.Set) topology.Change {
	release := &topology.Release{Slots: slots}
	if !c.InMulti {
		v := f.view(c)
		release.OnlyOf = []topology.NodeID{v.self}
		for _, s := range v.Shards {
			if v.state(s.Primary) != gossip.Up {
				release.OnlyOf = append(release.OnlyOf, s.Primary)
			}
		}
	}
	return topology.Change{Release: release}
}

func (f *family) flushSlots(c *command.Call) error {
	if holdsKeys(c) {
		return command.Error("ERR DB must be empty to perform CLUSTER FLUSHSLOTS.")
	}
	v := f.draftView(c)
	return f.submit(c, &edit{change: topology.Change{Release: &topology.Release{Slots: v.own.Slots, OnlyOf: []topology.NodeID{v.self}}}})
}

const (
	errSetSlotSyntax command.Error = "ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP"
	errSetSlotLate   command.Error = "ERR The vote has not answered within the TIMEOUT. The change may still be made."
)

func (f *family) setSlot(c *command.Call) error {
	v := f.draftView(c)
	if !v.isPrimary() {
		return topology.ErrSetSlotOnReplica
	}
	id, err := command.Slot(c.Args[2])
	if err != nil {
		return err
	}
	args, timeoutMs := c.Args[3:], int64(0)
	if n := len(args); n > 2 && command.Is(args[n-2], "timeout") {
		if timeoutMs, err = c.WholeTimeoutMs(args[n-1]); err != nil {
			return err
		}
		args = args[:n-2]
	}
	e, err := v.slotEdit(id, args)
	if err != nil {
		return err
	}
	if timeoutMs == 0 || !c.MayAwait() {
		return f.submit(c, e)
	}
	return c.Await(command.Awaited{
		Start: func(finish command.Finish) func() {
			(&batch{cluster: f.Cluster, edits: []*edit{e}}).Run(func() { finish(e.reply) })
			return nil
		},
		TimeoutMs: timeoutMs,
		TimedOut:  func(w *resp.Writer) { w.Error(errSetSlotLate.Error()) },
	})
}

// slotEdit reads SETSLOT's action.
func (v view) slotEdit(id slot.ID, args [][]byte) (*edit, error) {
	if len(args) == 1 && command.Is(args[0], "stable") {
		return &edit{change: topology.Change{SetMark: &topology.SetMark{Node: v.self, Slot: id}}}, nil
	}
	if len(args) != 2 {
		return nil, errSetSlotSyntax
	}
	other, importing := topology.NodeID(args[1]), command.Is(args[0], "importing")
	var e edit
	switch {
	case command.Is(args[0], "node"):
		e.change.Assign = &topology.Assign{Node: v.self, To: other, Slot: id, Handoff: newMoveID()}
		e.settled = handedOff(id, other)
	case !importing && !command.Is(args[0], "migrating"):
		return nil, errSetSlotSyntax
	case other == "":
		return nil, command.Error("ERR I don't know about node ")
	default:
		e.change.SetMark = &topology.SetMark{Node: v.self, Other: other, Slot: id, Importing: importing}
	}
	if !isID(args[1]) {
		// No map has such a node, so this one's refusal will do, and the text stays out of the vote.
		if _, err := v.Try(e.change); err != nil {
			return nil, err
		}
	}
	return &e, nil
}

// handedOff waits for the end of a slot's last handoff to a node, whoever began it.
func handedOff(id slot.ID, to topology.NodeID) func(*topology.Map) (bool, error) {
	return func(m *topology.Map) (bool, error) {
		if target := m.ShardOf(to); target != nil && target.Slots.Has(id) {
			return true, nil
		}
		for _, move := range slices.Backward(m.Moves) {
			switch {
			case !move.Handoff || move.TargetNode != to || !move.Slots.Has(id):
			case move.State == topology.Aborted:
				return false, command.Error("ERR " + strings.TrimPrefix(move.Reason, "ERR "))
			default:
				return move.State == topology.Committed, nil
			}
		}
		return false, command.Errorf("ERR Slot %d has changed hands meanwhile", id)
	}
}

// idBytes is the length of an id before it is spelled in hexadecimal.
const idBytes = 20

func newMoveID() topology.MoveID {
	var id [idBytes]byte
	rand.Read(id[:])
	return topology.MoveID(hex.EncodeToString(id[:]))
}

// isID reports whether an argument could name a node.
func isID(arg []byte) bool {
	return len(arg) == 2*idBytes && strings.Trim(string(arg), "0123456789abcdef") == ""
}
