package node

import (
	"net"
	"net/url"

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
		Note:         func() string { return noteOf(m.Facts()) },
		BeforeStop:   m.AwaitReplicas,
		KeepsExpired: m.NeedsExpiredKeys,
		Loaded: func(loaded persist.Loaded) {
			facts, exact := loaded.Aux, !loaded.FromLog
			if loaded.Note != "" {
				facts, exact = factsOf(loaded.Note), true
			}
			n.engine.Exclusively(func(tx *store.Tx) { m.Start(tx, facts, exact) })
		},
	}
}

// noteOf spells facts as one line, for the end of the log: name=value&name=value.
func noteOf(facts []rdb.Aux) string {
	values := url.Values{}
	for _, fact := range facts {
		values.Set(fact.Name, fact.Value)
	}
	return values.Encode()
}

func factsOf(note string) (facts []rdb.Aux) {
	values, _ := url.ParseQuery(note) // a fact that cannot be read costs only a full sync
	for name := range values {
		facts = append(facts, rdb.Aux{Name: name, Value: values.Get(name)})
	}
	return facts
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
