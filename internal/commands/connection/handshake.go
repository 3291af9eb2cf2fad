package connection

import (
	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/version"
)

// Logins is the server's users.
type Logins interface {
	command.Access
	// LogIn makes the caller the named user, if the password is right.
	LogIn(c *command.Call, name string, password []byte) error
	// User returns the user with a name, or nil.
	User(name string) *acl.User
}

func (f *family) auth(c *command.Call) error {
	user, password := acl.DefaultName, c.Args[len(c.Args)-1]
	switch {
	case len(c.Args) > 3:
		return command.ErrSyntax
	case len(c.Args) == 3:
		user = string(c.Args[1])
	case f.logins.Unguarded():
		return command.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	}
	if err := f.logins.LogIn(c, user, password); err != nil {
		return err
	}
	c.Reply.OK()
	return nil
}

// greeting is HELLO's arguments.
type greeting struct {
	resp3       bool
	credentials [][]byte
	name        []byte
}

func parseGreeting(c *command.Call) (greeting, error) {
	g := greeting{resp3: c.Reply.RESP3}
	if len(c.Args) == 1 {
		return g, nil
	}
	protocol, ok := number.ParseInt(c.Args[1])
	if !ok {
		return g, command.Error("ERR Protocol version is not an integer or out of range")
	}
	if g.resp3 = protocol == 3; protocol != 2 && !g.resp3 {
		return g, command.Error("NOPROTO unsupported protocol version")
	}
	for rest := c.Args[2:]; len(rest) > 0; {
		switch {
		case command.Is(rest[0], "auth") && len(rest) >= 3:
			g.credentials, rest = rest[1:3], rest[3:]
		case command.Is(rest[0], "setname") && len(rest) >= 2:
			if g.name, rest = append([]byte{}, rest[1]...), rest[2:]; !isPlain(g.name) {
				return g, errBadName
			}
		default:
			return g, command.Errorf("ERR Syntax error in HELLO option '%s'", rest[0])
		}
	}
	return g, nil
}

func (f *family) hello(c *command.Call) error {
	g, err := parseGreeting(c)
	if err == nil && g.credentials != nil {
		err = f.logins.LogIn(c, string(g.credentials[0]), g.credentials[1])
	}
	if err != nil {
		return err
	}
	if !c.Client.Authenticated && f.logins.NeedsLogin() {
		return command.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> " +
			"option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	if g.name != nil {
		c.Client.EditProfile(func(p *command.Profile) { p.Name = string(g.name) })
	}
	r := c.Reply
	r.RESP3 = g.resp3
	text := func(name, value string) {
		r.BulkString(name)
		r.BulkString(value)
	}
	r.Map(7)
	text("server", "redis")
	text("version", version.Redis)
	r.BulkString("proto")
	r.Int(protocolOf(r.RESP3))
	r.BulkString("id")
	r.Int64(c.Client.ID)
	if c.Clustered {
		text("mode", "cluster")
	} else {
		text("mode", "standalone")
	}
	if f.clients.IsReplica() {
		text("role", "replica")
	} else {
		text("role", "master")
	}
	r.BulkString("modules")
	r.Array(0)
	return nil
}

func protocolOf(resp3 bool) int {
	if resp3 {
		return 3
	}
	return 2
}
