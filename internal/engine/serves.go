package engine

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
)

// Serves reports whether the routes make this node the primary of a slot.
func (e *Engine) Serves(id slot.ID) bool {
	routes := e.cluster.routes.Load()
	return routes != nil && (routes.Of(id).Mode == command.Mine || routes.Of(id).Mode == command.Held)
}
