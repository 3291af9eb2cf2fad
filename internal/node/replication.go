package node

import (
	"net"

	"github.com/quoitdb/quoit/internal/persist"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/replication"
	"github.com/quoitdb/quoit/internal/store"
)

// addReplication ties replication to the listeners and the files.
func (n *Node) addReplication(governed bool) {
	m := replication.New(replication.Options{
		Engine: n.engine, Snapshots: n.snapshots, Storage: n.keeper, Incarnation: n.runID,
		Functions: n.scripts.Libraries.Sources, TLS: n.listeners.credentials.replication.Load, Port: n.replicationPort,
	})
	if n.replication = m; governed {
		m.Govern()
	}
	n.keeper.Hooks = persist.Hooks{
		Aux:          func(*store.Tx) []rdb.Aux { return m.Facts() },
		Note:         m.Note,
		BeforeStop:   m.AwaitReplicas,
		KeepsExpired: m.NeedsExpiredKeys,
		Loaded: func(loaded persist.Loaded) {
			n.engine.Exclusively(func(tx *store.Tx) { m.Start(tx, storedIn(loaded)) })
		},
	}
}

// storedIn takes the facts that describe the end of what was loaded, if there are any.
func storedIn(loaded persist.Loaded) replication.Stored {
	stored := replication.Stored{Facts: loaded.Aux, Exact: true, Member: loaded.Member}
	switch place := loaded.Place; {
	case loaded.Note != "":
		stored.Facts = replication.FactsOfNote(loaded.Note)
	case place.Label != "":
		stored.Facts = replication.FactsOfLabel(place.Label, place.Offset, place.DB)
	case loaded.FromLog:
		stored.Exact = place.AtBase
	}
	return stored
}

// replicationPort returns the one that other servers should use.
func (n *Node) replicationPort() (port string) {
	secure := n.engine.Config.Bool("tls-replication").Load()
	for _, addr := range n.Addrs() {
		if network := addr.Network(); network == "tcp" && port == "" || network == "tls" && secure {
			_, port, _ = net.SplitHostPort(addr.String())
		}
	}
	return port
}

// Replication returns the node's part in that.
func (n *Node) Replication() *replication.Manager { return n.replication }
