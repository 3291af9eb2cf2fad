package cluster

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

// route gives the engine the routes that follow from the guard's state, and then shows that to clients.
func (c *Cluster) route() {
	g := &c.guard
	v, own := &g.view, g.view.ShardOf(g.view.self)
	routes := &command.Routes{Lapsed: g.stance.lapsed, Primary: v.isPrimary()}
	covered := 0
	for _, s := range v.Shards {
		route := &command.Route{Mode: command.Elsewhere, Owner: c.endpoint(s)}
		if s == own {
			route.Mode = g.ownMode()
		}
		if routes.Assign(s.Slots, route); len(s.Slots) > 0 && (s.Primary == v.self || !c.hasFailed(s.Primary)) {
			covered += s.Slots.Len()
		}
	}
	if v.isPrimary() {
		c.addExceptions(routes, own)
	}
	routes.Down = own == nil || covered == 0 || covered < slot.Count && c.config.Bool("cluster-require-full-coverage").Load()
	c.Engine.Keyspace.Hide(foreignSlots(v.Map, own))
	c.Engine.Keyspace.Unlist(unservedSlots(own, v.isPrimary()))
	c.Engine.SetRoutes(routes)
	// A moment without a lease only delays clients.
	isStarting := v.isPrimary() && !g.stance.leads
	v.up = !routes.Down && !routes.Lapsed && !isStarting
	c.view.Store(new(*v))
}

// ownMode returns what the node does with its shard's slots. A primary's lease does the rest.
func (g *guard) ownMode() command.Mode {
	switch {
	case g.view.isPrimary():
		return command.Mine
	case g.stance.changing && !g.stance.lapsed:
		return command.Held
	}
	return command.Copied
}

// addExceptions changes the routes of a primary's slots that are on their way in or out.
func (c *Cluster) addExceptions(routes *command.Routes, own *topology.Shard) {
	edit := func(id slot.ID, change func(*command.Route)) {
		route := *routes.Of(id)
		change(&route)
		routes.Slots[id] = &route
	}
	for _, mark := range own.Marks {
		edit(mark.Slot, func(r *command.Route) {
			if r.Importing = mark.Importing; !mark.Importing {
				r.AskAt = c.endpoint(c.guard.view.Shard(mark.Other))
			}
		})
	}
	for id := range c.guard.heldSlots().All() {
		edit(id, func(r *command.Route) { r.Mode, r.Overdue = command.Held, c.guard.overdue.Has(id) })
	}
}

// foreignSlots returns those whose keys a shard may have, but must not show.
func foreignSlots(m *topology.Map, own *topology.Shard) slot.Set {
	if own == nil {
		return nil
	}
	slots := own.Trash
	for _, move := range m.Moves {
		if move.State == topology.Begun && move.Target == own.ID && !move.Handoff {
			slots = slots.Union(move.Slots)
		}
	}
	return slots
}

// unservedSlots returns those whose keys KEYS and its like leave out. A node that has been
// forgotten lists all that it has.
func unservedSlots(own *topology.Shard, isPrimary bool) slot.Set {
	if own == nil {
		return nil
	}
	served := slices.Clone(own.Slots)
	for _, mark := range own.Marks {
		if mark.Importing && isPrimary {
			served = append(served, slot.Range{First: mark.Slot, Last: mark.Slot})
		}
	}
	return slot.Every().Without(slot.NewSet(served...))
}

// endpoint returns where a shard's clients are sent.
func (c *Cluster) endpoint(s *topology.Shard) command.Endpoint {
	primary := c.guard.view.Node(s.Primary)
	host := primary.Endpoint(c.config.String("cluster-preferred-endpoint-type").Load())
	// As in Redis, an IPv6 address has no brackets.
	return command.Endpoint{Plain: host + ":" + strconv.Itoa(primary.Port), TLS: host + ":" + strconv.Itoa(primary.TLSPort)}
}
