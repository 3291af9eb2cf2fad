package engine

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/push"
)

const (
	errMaxClients        = "-ERR max number of clients reached\r\n"
	errMaxClusterClients = "-ERR max number of clients + cluster connections reached\r\n"
	errProtected         = "-DENIED Redis is running in protected mode because protected mode is enabled and no password is set for the default user. " +
		"In this mode only this machine may connect. To let others in, set a password (requirepass), or, if the network is " +
		"trusted, run 'CONFIG SET protected-mode no' from this machine or start the server with '--protected-mode no'.\r\n"

	refusalTimeout = time.Second
)

// clientList holds the connected clients.
type clientList struct {
	mu     sync.Mutex
	byID   map[int64]*client
	lastID int64
	// relay is the link to the primary, or nil.
	relay *relay

	accepted, rejected int64
}

// Accept takes over a new connection, or refuses and closes it.
func (e *Engine) Accept(nc net.Conn) { e.AcceptAs(nc, "") }

// AcceptAs is Accept for a client whose certificate names a user.
func (e *Engine) AcceptAs(nc net.Conn, user string) {
	c := e.newClient(nc)
	c.CertifiedUser = user
	e.Table.Access.Welcome(&c.Client)
	if refusal := e.enrol(c); refusal != "" {
		// The connection closes whether or not the reason gets through.
		_ = nc.SetWriteDeadline(time.Now().Add(refusalTimeout))
		_, _ = nc.Write([]byte(refusal))
		_ = nc.Close()
		return
	}
	if !c.loop.net.Post(func() { c.loop.adopt(c, nc) }) {
		e.forget(c)
		_ = nc.Close()
	}
}

func (e *Engine) newClient(nc net.Conn) *client {
	c := &client{}
	c.CreatedMs = e.Clock.NowMs()
	c.Addr, c.LocalAddr = nc.RemoteAddr().String(), nc.LocalAddr().String()
	switch addr := nc.RemoteAddr().(type) {
	case *net.TCPAddr:
		c.Local = addr.IP.IsLoopback()
	case *net.UnixAddr:
		c.Local, c.Unix = true, true
		c.LocalAddr += ":0"
		c.Addr = c.LocalAddr
	}
	_, c.TLS = nc.(*netloop.TLSConn)
	c.lastActiveMs = c.CreatedMs
	c.EditProfile(func(p *command.Profile) { p.Queued, p.LastActiveMs = -1, c.CreatedMs })
	return c
}

// enrol gives a client its number and the least busy loop, or returns a refusal.
func (e *Engine) enrol(c *client) (refusal string) {
	list := &e.clients
	list.mu.Lock()
	defer list.mu.Unlock()
	switch {
	case int64(len(list.byID)) >= e.settings.maxClients.Load():
		if refusal = errMaxClients; e.Clustered() {
			refusal = errMaxClusterClients
		}
	case !c.Local && e.settings.protectedMode.Load() && e.Table.Access.Unguarded():
		refusal = errProtected
	}
	if refusal != "" {
		list.rejected++
		return refusal
	}
	list.accepted++
	list.lastID++
	c.ID = list.lastID
	c.loop = slices.MinFunc(e.loops, func(a, b *loop) int { return cmp.Compare(a.clientCount, b.clientCount) })
	c.loop.clientCount++
	c.Address = push.Address{Recipient: c, Mailbox: c.loop.mailbox}
	list.byID[c.ID] = c
	return ""
}

// forget takes a client off the list, if it is still there.
func (e *Engine) forget(c *client) (found bool) {
	list := &e.clients
	list.mu.Lock()
	defer list.mu.Unlock()
	if _, found = list.byID[c.ID]; found {
		delete(list.byID, c.ID)
		c.loop.clientCount--
	}
	return found
}

func (e *Engine) findClient(id int64) *client {
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	return e.clients.byID[id]
}

func (e *Engine) allClients() []*client {
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	return slices.Collect(maps.Values(e.clients.byID))
}

// Clients returns the connected clients, oldest first.
func (e *Engine) Clients() []*command.Client {
	var clients []*command.Client
	for _, c := range e.allClients() {
		clients = append(clients, &c.Client)
	}
	if r := e.currentRelay(); r != nil {
		clients = append(clients, r.client)
	}
	slices.SortFunc(clients, func(a, b *command.Client) int { return cmp.Compare(a.ID, b.ID) })
	return clients
}

// Client returns a connected client, or nil.
func (e *Engine) Client(id int64) *command.Client {
	if c := e.findClient(id); c != nil {
		return &c.Client
	}
	return nil
}

// Kill disconnects a client, and reports whether it was still connected. At once
// it leaves the list and can be served no element; its loop closes it soon after.
func (e *Engine) Kill(id int64) bool {
	if r := e.takeRelay(id); r != nil {
		r.Kill()
		return true
	}
	c := e.findClient(id)
	if c == nil || !e.forget(c) {
		return false
	}
	c.killed.Store(true)
	e.cancelWait(c)
	c.loop.net.Post(c.enforceLimits)
	return true
}
