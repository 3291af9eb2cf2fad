// Package connection is the commands that concern a connection rather than data:
// the handshake, SELECT, CLIENT and those that steer a cluster's routing.
package connection

import (
	"bytes"
	"errors"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
)

// Clients is how the family reaches other connections.
type Clients interface {
	// Clients returns the connected clients, oldest first.
	Clients() []*command.Client
	// IsReplica reports whether the server follows another.
	IsReplica() bool
	// Kill disconnects a client and reports whether it was connected.
	Kill(id int64) bool
	// Unblock ends a client's wait and reports whether it was blocked.
	Unblock(id int64, withError bool) bool
}

type family struct {
	clients Clients
	logins  Logins
}

// Register adds the family.
func Register(t *command.Table, logins Logins, clients Clients) {
	f := &family{clients, logins}
	t.Add(&spec.Ping, ping).WhileSubscribed = true
	t.Add(&spec.Echo, echo)
	t.Add(&spec.Select, selectDB)
	for _, cmd := range []*command.Command{t.Add(&spec.Quit, quit), t.Add(&spec.Reset, reset)} {
		cmd.Immediate, cmd.WhileSubscribed = true, true
	}
	t.Add(&spec.Auth, f.auth)
	t.Add(&spec.Hello, f.hello)
	t.Add(&spec.AskingCmd, steer(func(client *command.Client) { client.Asking = true }))
	t.Add(&spec.ReadOnlyCmd, steer(func(client *command.Client) { client.ReadOnly = true }))
	t.Add(&spec.ReadWrite, steer(func(client *command.Client) { client.ReadOnly = false }))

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
	switch {
	case len(c.Args) > 2:
		return command.ErrArity(spec.Ping.Name)
	case c.Client.Subscribed && !c.Reply.RESP3:
		// Such a client reads everything as a message.
		c.Reply.Array(2)
		c.Reply.BulkString("pong")
		c.Reply.Bulk(bytes.Join(c.Args[1:], nil))
	case len(c.Args) == 2:
		c.Reply.Bulk(c.Args[1])
	default:
		c.Reply.Status("PONG")
	}
	return nil
}

func echo(c *command.Call) error {
	c.Reply.Bulk(c.Args[1])
	return nil
}

func selectDB(c *command.Call) error {
	db, err := c.DB(c.Args[1])
	if c.Clustered && errors.Is(err, command.ErrNoSuchDB) {
		return command.ErrNotInCluster("SELECT")
	}
	if err != nil {
		return err
	}
	c.Client.DB = db
	c.Reply.OK()
	return nil
}

// steer makes the handler of a command that changes how its client is routed. A script's
// changes nothing, as in Redis, where a script is a client of its own.
func steer(change func(*command.Client)) command.Handler {
	return func(c *command.Call) error {
		if !c.Clustered {
			return command.ErrNoCluster
		}
		if !c.InScript {
			change(c.Client)
		}
		c.Reply.OK()
		return nil
	}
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
