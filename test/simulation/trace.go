package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// logger returns one that writes to the trace.
func (n *node) logger() *slog.Logger {
	if !n.Tracing() {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(traceHandler{slog.DiscardHandler, n})
}

type traceHandler struct {
	slog.Handler
	node *node
}

func (traceHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h traceHandler) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	record.Attrs(func(a slog.Attr) bool {
		line += " " + a.String()
		return true
	})
	h.node.Logf("logs: %s", line)
	return nil
}

var hexID = regexp.MustCompile(`[0-9a-f]{40}`)

// readable names the nodes in a trace by their hosts, and shortens the other ids.
func (c *cluster) readable(trace string) string {
	return hexID.ReplaceAllStringFunc(trace, func(id string) string {
		if s := c.byID[topology.NodeID(id)]; s != nil {
			return s.Name
		}
		return id[:4]
	})
}

func describe(change topology.Change) string {
	text, _ := json.Marshal(change) // it has nothing that could fail
	return strings.ReplaceAll(string(text), `"`, "")
}

func describeOrders(o duty.Orders) string {
	switch o.Role {
	case duty.Primary:
		return fmt.Sprintf("primary in epoch %d, waiting for %v, holding writes: %t", o.Epoch, o.Required, o.HoldsWrites)
	case duty.Replica:
		return fmt.Sprintf("replica of %s in epoch %d, keeping data: %t", o.Source, o.Epoch, o.KeepsData)
	}
	return "idle"
}

func stepName(step move.Step) string {
	return map[move.Step]string{
		move.Copy: "Copy", move.Finish: "Finish", move.Receive: "Receive", move.Confirm: "Confirm",
		move.Seal: "Seal", move.Clear: "Clear", move.Reconcile: "Reconcile",
	}[step]
}

func describeShard(s *topology.Shard) string {
	var inSync []duty.Incarnation
	for _, member := range s.InSync {
		inSync = append(inSync, member.Incarnation)
	}
	text := fmt.Sprintf("shard %s epoch %d version %d, primary %s of %v, in sync %v, slots [%v]", s.ID, s.Epoch, s.Version, s.Primary, s.Nodes, inSync, s.Slots)
	if len(s.Trash) > 0 || len(s.Marks) > 0 {
		text += fmt.Sprintf(", trash [%v], marks %v", s.Trash, s.Marks)
	}
	return text
}

// traceChanges tells what the vote has decided.
func (c *cluster) traceChanges(old *topology.Map) {
	for _, m := range c.truth.Moves {
		if before := old.Move(m.ID); before == nil || before.State != m.State {
			c.tally[map[bool]string{false: "move ", true: "handoff "}[m.Handoff]+string(m.State)]++
			c.Tracef("vote", "move %s of [%v] from %s to %s is %s %s", m.ID, m.Slots, m.SourceNode, m.TargetNode, m.State, m.Reason)
		}
	}
	if !c.Tracing() {
		return
	}
	for _, s := range c.truth.Shards {
		if before := old.Shard(s.ID); before == nil || describeShard(before) != describeShard(s) {
			c.Tracef("vote", "%s", describeShard(s))
		}
	}
	if old.Term != c.truth.Term || !slices.Equal(old.Voters, c.truth.Voters) {
		c.Tracef("vote", "term %d, voters %v", c.truth.Term, c.truth.Voters)
	}
}
