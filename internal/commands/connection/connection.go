// Package connection is the commands that concern a connection rather than data:
// the handshake, SELECT and CLIENT.
package connection

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/spec"
)

// Clients is how the family reaches other connections.
type Clients interface {
	// Clients returns the connected clients, oldest first.
	Clients() []*command.Client
	// Kill disconnects a client and reports whether it was connected.
	Kill(id int64) bool
	// Unblock ends a client's wait and reports whether it was blocked.
	Unblock(id int64, withError bool) bool
}

type family struct {
	clients  Clients
	password *config.String
}

// Register adds the family.
func Register(t *command.Table, cfg *config.Config, clients Clients) {
	f := &family{clients, cfg.String("requirepass")}
	t.Add(&spec.Ping, ping)
	t.Add(&spec.Echo, echo)
	t.Add(&spec.Select, selectDB)
	t.Add(&spec.Quit, quit).Immediate = true
	t.Add(&spec.Reset, reset).Immediate = true
	t.Add(&spec.Auth, f.auth)
	t.Add(&spec.Hello, f.hello)

	t.Add(&spec.ClientID, clientID)
	t.Add(&spec.ClientGetName, getName)
	t.Add(&spec.ClientSetName, setName)
	t.Add(&spec.ClientSetInfo, setInfo)
	t.Add(&spec.ClientReply, replyMode)
	t.Add(&spec.ClientNoTouch, noTouch)
	t.Add(&spec.ClientNoEvict, noEvict)
	t.Add(&spec.ClientInfo, clientInfo)
	t.Add(&spec.ClientList, f.list)
	t.Add(&spec.ClientKill, f.kill)
	t.Add(&spec.ClientUnblock, f.unblock)
}

func ping(c *command.Call) error {
	switch len(c.Args) {
	case 1:
		c.Reply.Status("PONG")
	case 2:
		c.Reply.Bulk(c.Args[1])
	default:
		return command.ErrArity(spec.Ping.Name)
	}
	return nil
}

func echo(c *command.Call) error {
	c.Reply.Bulk(c.Args[1])
	return nil
}

func selectDB(c *command.Call) error {
	db, err := c.DB(c.Args[1])
	if err != nil {
		return err
	}
	c.Client.DB = db
	c.Reply.OK()
	return nil
}

func quit(c *command.Call) error {
	c.Client.Closing = true
	c.Reply.OK()
	return nil
}

func reset(c *command.Call) error {
	c.Session.Reset()
	c.Reply.Status("RESET")
	return nil
}
