package node

import (
	"log/slog"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/connection"
	"github.com/quoitdb/quoit/internal/commands/dumps"
	"github.com/quoitdb/quoit/internal/commands/keys"
	pubsubcmd "github.com/quoitdb/quoit/internal/commands/pubsub"
	"github.com/quoitdb/quoit/internal/commands/scripting"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/script"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
)

// Offline is a node for replaying files into. It has only the commands that a log may
// hold, no listeners and no files of its own, and nothing in it expires.
type Offline struct {
	Keyspace  *store.Keyspace
	Engine    *engine.Engine
	Libraries *script.Libraries
}

// StartOffline returns one that the caller must close.
func StartOffline(cfg *config.Config, log *slog.Logger) (*Offline, error) {
	ks, clk := store.New(int(cfg.Int("databases").Load()), 2), clock.System()
	followLimits(cfg, ks)
	table, info := command.NewTable(), stats.NewRegistry()
	e := engine.New(engine.Options{Keyspace: ks, Table: table, Config: cfg, Clock: clk, Log: log, Loops: 1, Portable: true})
	scripts := script.New(table, cfg, clk, log)
	registerData(table, cfg)
	keys.RegisterTrim(table, e.Serves)
	dumps.Register(table, cfg, info, dumps.NewLinks(nil), nil)
	scripting.Register(table, scripts, info)
	pubsubcmd.Register(table, cfg, info, ks.ObserveAll)
	connection.Register(table, nil, e)
	e.SetLoading(true)
	if err := e.Start(); err != nil {
		ks.Close()
		return nil, err
	}
	return &Offline{ks, e, &scripts.Libraries}, nil
}

// Close releases everything.
func (o *Offline) Close() {
	o.Engine.Close()
	o.Keyspace.Close()
}
