package cluster

import (
	"fmt"
	"math"
	"net/netip"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
)

const (
	// busPortOffset is how far above a node's port its bus is, unless it says otherwise.
	busPortOffset = 10000
	maxNameBytes  = 253
)

func (f *family) meet(c *command.Call) error {
	if len(c.Args) > 5 {
		return errSubcommandSyntax(c)
	}
	port, err := command.Int(c.Args[3])
	if err != nil {
		return command.Errorf("ERR Invalid base port specified: %s", c.Args[3])
	}
	busPort := port + busPortOffset
	if len(c.Args) == 5 {
		if busPort, err = command.Int(c.Args[4]); err != nil {
			return command.Errorf("ERR Invalid bus port specified: %s", c.Args[4])
		}
	}
	host := string(c.Args[2])
	if !isHost(host) || min(port, busPort) < 1 || max(port, busPort) > math.MaxUint16 {
		return command.Errorf("ERR Invalid node address specified: %s:%s", host, c.Args[3])
	}
	return perform(c, func(done func(error)) { f.Meet(host, int(busPort), done) })
}

// isHost reports whether text is an IP address, or could be a name in the DNS.
func isHost(text string) bool {
	if ip, err := netip.ParseAddr(text); err == nil {
		return ip.Zone() == ""
	}
	const digitsAndDots = "0123456789."
	return len(text) <= maxNameBytes && strings.Trim(text, digitsAndDots) != "" &&
		strings.Trim(strings.ToLower(text), digitsAndDots+"abcdefghijklmnopqrstuvwxyz-_") == ""
}

func (f *family) forget(c *command.Call) error {
	v, id := f.draftView(c), topology.NodeID(c.Args[2])
	switch {
	case !isID(c.Args[2]):
		return errUnknownNode(c.Args[2])
	case id == v.self:
		return command.Error("ERR I tried hard but I can't forget myself...")
	case id == v.own.Primary:
		return command.Error("ERR Can't forget my master!")
	}
	return f.submit(c, &edit{change: topology.Change{Forget: &topology.Forget{Node: id}}})
}

// replicate does not wait to hear of an unknown primary, since redis-cli asks before it
// sends MEET as well as after. A MEET that has been answered is ahead of it in the vote.
func (f *family) replicate(c *command.Call) error {
	if !isID(c.Args[2]) {
		return errUnknownNode(c.Args[2])
	}
	v, id := f.draftView(c), topology.NodeID(c.Args[2])
	change := topology.Change{Replicate: &topology.Replicate{Node: v.self, Primary: id}}
	if !f.IsReplica() && holdsKeys(c) {
		if _, err := v.Try(change); err != nil {
			return err
		}
		return topology.ErrNotEmpty
	}
	return f.submit(c, &edit{change: change})
}

func (f *family) reset(c *command.Call) error {
	hard := len(c.Args) == 3 && command.Is(c.Args[2], "hard")
	switch {
	case len(c.Args) > 3:
		return errSubcommandSyntax(c)
	case len(c.Args) == 3 && !hard && !command.Is(c.Args[2], "soft"):
		return command.ErrSyntax
	case !f.IsReplica() && holdsKeys(c):
		return command.Error("ERR CLUSTER RESET can't be called with master nodes containing keys")
	}
	return perform(c, func(done func(error)) { f.Reset(hard, done) })
}

func (f *family) failover(c *command.Call) error {
	mode := shard.Planned
	switch {
	case len(c.Args) == 2:
	case len(c.Args) > 3:
		return errSubcommandSyntax(c)
	case command.Is(c.Args[2], "force"):
		mode = shard.Force
	case command.Is(c.Args[2], "takeover"):
		mode = shard.Takeover
	default:
		return command.ErrSyntax
	}
	return perform(c, func(done func(error)) { f.Failover(mode, done) })
}

func (f *family) setConfigEpoch(c *command.Call) error {
	epoch, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	if epoch < 0 {
		return command.Errorf("ERR Invalid config epoch specified: %d", epoch)
	}
	return f.submit(c, &edit{change: topology.Change{SetEpoch: &topology.SetEpoch{ConfigEpoch: uint64(epoch)}}})
}

func (f *family) bumpEpoch(c *command.Call) error {
	v := f.draftView(c)
	return f.submit(c, &edit{
		change: topology.Change{BumpEpoch: &topology.BumpEpoch{Node: v.self}},
		answer: func(w *resp.Writer) {
			if now := f.Map().ShardOf(v.self); now != nil && now.ConfigEpoch != v.own.ConfigEpoch {
				w.Status(fmt.Sprint("BUMPED ", now.ConfigEpoch))
			} else {
				w.Status(fmt.Sprint("STILL ", v.own.ConfigEpoch))
			}
		},
	})
}

// saveConfig has nothing to do: a map is on disk before any command sees it.
func saveConfig(c *command.Call) error {
	c.Reply.OK()
	return nil
}
