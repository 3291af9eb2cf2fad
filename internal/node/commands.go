package node

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/connection"
	"github.com/quoitdb/quoit/internal/commands/hashes"
	"github.com/quoitdb/quoit/internal/commands/introspect"
	"github.com/quoitdb/quoit/internal/commands/keys"
	"github.com/quoitdb/quoit/internal/commands/lists"
	"github.com/quoitdb/quoit/internal/commands/server"
	"github.com/quoitdb/quoit/internal/commands/sets"
	"github.com/quoitdb/quoit/internal/commands/settings"
	"github.com/quoitdb/quoit/internal/commands/strings"
	"github.com/quoitdb/quoit/internal/commands/transactions"
	"github.com/quoitdb/quoit/internal/commands/zsets"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/stats"
)

func (n *Node) registerCommands(t *command.Table, cfg *config.Config, info *stats.Registry) {
	strings.Register(t)
	keys.Register(t)
	hashes.Register(t)
	sets.Register(t)
	lists.Register(t)
	zsets.Register(t)
	transactions.Register(t)
	connection.Register(t, cfg, n.engine)
	server.Register(t, n, info)
	settings.Register(t, cfg, info.Reset)
	introspect.Register(t) // last, since it describes the others
}
