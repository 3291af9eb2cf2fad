package node

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/acls"
	"github.com/quoitdb/quoit/internal/commands/bitmaps"
	"github.com/quoitdb/quoit/internal/commands/connection"
	"github.com/quoitdb/quoit/internal/commands/debug"
	"github.com/quoitdb/quoit/internal/commands/dumps"
	"github.com/quoitdb/quoit/internal/commands/geo"
	"github.com/quoitdb/quoit/internal/commands/hashes"
	"github.com/quoitdb/quoit/internal/commands/hyperloglogs"
	"github.com/quoitdb/quoit/internal/commands/introspect"
	"github.com/quoitdb/quoit/internal/commands/keys"
	"github.com/quoitdb/quoit/internal/commands/lists"
	"github.com/quoitdb/quoit/internal/commands/monitoring"
	"github.com/quoitdb/quoit/internal/commands/persistence"
	pubsubcmd "github.com/quoitdb/quoit/internal/commands/pubsub"
	replicationcmd "github.com/quoitdb/quoit/internal/commands/replication"
	"github.com/quoitdb/quoit/internal/commands/scripting"
	"github.com/quoitdb/quoit/internal/commands/server"
	"github.com/quoitdb/quoit/internal/commands/sets"
	"github.com/quoitdb/quoit/internal/commands/settings"
	"github.com/quoitdb/quoit/internal/commands/streams"
	"github.com/quoitdb/quoit/internal/commands/strings"
	trackingcmd "github.com/quoitdb/quoit/internal/commands/tracking"
	"github.com/quoitdb/quoit/internal/commands/transactions"
	"github.com/quoitdb/quoit/internal/commands/zsets"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/stats"
)

func (n *Node) registerCommands(t *command.Table, cfg *config.Config, info *stats.Registry) {
	registerData(t, cfg)
	keys.RegisterTrim(t, n.keepsSlot)
	n.links = dumps.NewLinks(n.listeners.credentials.cluster.Load)
	dumps.Register(t, cfg, info, n.links, n.member.fence())
	scripting.Register(t, n.scripts, info)
	broker := pubsubcmd.Register(t, cfg, info, n.keyspace.ObserveAll)
	trackingcmd.Register(t, cfg, info, n.engine, n.keyspace.ObserveAll)
	guard := acls.NewGuard(n.users, cfg, n.engine, n.clock, n.engine.Log)
	connection.Register(t, guard, n.engine)
	server.Register(t, n, n.engine, info)
	monitoring.Register(t, cfg, info, n.engine, n.clock)
	n.registerCluster(t, broker, n.engine.SlotMeter())
	debug.Register(t, cfg, n.engine, n.keeper, n.engine.Log)
	settings.Register(t, cfg, info.Reset)
	persistence.Register(t, n.keeper, n.replication)
	replicationcmd.Register(t, n.replication)
	acls.Register(t, guard, info) // after the commands that subscribe
	introspect.Register(t)        // last, since it describes the others
}

// registerData adds the families that need nothing but the keyspace.
func registerData(t *command.Table, cfg *config.Config) {
	strings.Register(t)
	keys.Register(t)
	hashes.Register(t)
	sets.Register(t)
	lists.Register(t)
	zsets.Register(t)
	streams.Register(t, cfg)
	bitmaps.Register(t)
	hyperloglogs.Register(t, cfg)
	geo.Register(t)
	transactions.Register(t)
}
