// Package replication is the commands that set a server's role, and those by which a
// replica speaks to its primary.
package replication

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/replication"
	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/spec"
)

type family struct{ *replication.Manager }

// Register adds the family's commands.
func Register(t *command.Table, m *replication.Manager) {
	f := family{m}
	t.Add(&spec.ReplicaOf, f.replicaOf).Open()
	t.Add(&spec.SlaveOf, f.replicaOf).Open()
	t.Add(&spec.Failover, f.failover).Open()
	t.Add(&spec.PSync, f.psync).Open()
	t.Add(&spec.Sync, func(c *command.Call) error { return m.Attach(c, replication.Request{}) }).Open()
	t.Add(&spec.ReplConf, f.replConf)
	t.Add(&spec.Role, func(c *command.Call) error {
		m.WriteRole(c.Reply)
		return nil
	})
	t.Reset = append(t.Reset, m.Forget)
}

// maxHostBytes is the longest that a name can be in the DNS, and a little more.
const maxHostBytes = 255

// isHost reports whether text may be an address or a name, and so is safe to show in INFO
// and to write among the settings.
func isHost(text []byte) bool {
	return len(text) > 0 && len(text) <= maxHostBytes &&
		!strings.ContainsFunc(string(text), func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`,="'\`, r) })
}

func (f family) replicaOf(c *command.Call) error {
	if f.Governed() {
		return command.Error("ERR REPLICAOF not allowed in cluster mode.")
	}
	if command.Is(c.Args[1], "no") && command.Is(c.Args[2], "one") {
		c.Reply.OK()
		return f.Promote(c.Tx)
	}
	port, err := command.IntBetween(c.Args[2], 0, math.MaxUint16)
	switch {
	case c.Client.Profile().Peer == command.Replica:
		return command.Error("ERR Command is not valid when client is a replica.")
	case err != nil:
		return command.Error("ERR Invalid master port")
	case !isHost(c.Args[1]):
		return command.Error("ERR Invalid master host")
	}
	changed, err := f.Follow(c.Tx, replication.Address{Host: string(c.Args[1]), Port: strconv.FormatInt(port, 10)})
	if changed {
		c.Reply.OK()
	} else {
		c.Reply.Status("OK Already connected to specified master")
	}
	return err
}

func (f family) psync(c *command.Call) error {
	next, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	from := upstream.Place{ID: string(c.Args[1]), Offset: max(next, 0) - 1}
	if !upstream.IsID(from.ID) && from.ID != "?" {
		from.ID = "unknown"
	}
	return f.Attach(c, replication.Request{From: from, Failover: len(c.Args) > 3 && command.Is(c.Args[3], "failover")})
}

func (f family) failover(c *command.Call) error {
	if f.Governed() {
		return replication.ErrFailoverInCluster
	}
	if len(c.Args) == 2 && command.Is(c.Args[1], "abort") {
		c.Reply.OK()
		return f.AbortFailover(c.Tx)
	}
	h, err := parseHandover(c.Args[1:])
	if err != nil {
		return err
	}
	c.Reply.OK()
	return f.StartFailover(c.Tx, h)
}

func parseHandover(args [][]byte) (h replication.Handover, err error) {
	for ; len(args) > 0 && err == nil; args = args[1:] {
		var n int64
		switch {
		case command.Is(args[0], "timeout") && len(args) > 1 && h.Timeout == 0:
			if n, err = command.Int(args[1]); err == nil && n <= 0 {
				err = command.Error("ERR FAILOVER timeout must be greater than 0")
			}
			h.Timeout, args = time.Duration(min(n, math.MaxInt64/int64(time.Millisecond)))*time.Millisecond, args[1:]
		case command.Is(args[0], "to") && len(args) > 2 && h.To == replication.Address{}:
			n, err = command.Int(args[2])
			h.To, args = replication.Address{Host: string(args[1]), Port: strconv.FormatInt(n, 10)}, args[2:]
		case command.Is(args[0], "force") && !h.Force:
			h.Force = true
		default:
			err = command.ErrSyntax
		}
	}
	return h, err
}
