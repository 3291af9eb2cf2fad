package connection

import (
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
)

// filter selects clients.
type filter func(*command.Client) bool

func (f *family) parseFilter(c *command.Call, name, value []byte) (filter, error) {
	switch {
	case command.Is(name, "id"):
		id, err := command.AtLeast(value, 1, "ERR client-id should be greater than 0")
		return func(client *command.Client) bool { return client.ID == int64(id) }, err
	case command.Is(name, "addr"):
		return func(client *command.Client) bool { return client.Addr == string(value) }, nil
	case command.Is(name, "laddr"):
		return func(client *command.Client) bool { return client.LocalAddr == string(value) }, nil
	case command.Is(name, "type"):
		return typeFilter(value)
	case command.Is(name, "user"):
		user := f.logins.User(string(value))
		if user == nil {
			return nil, command.Errorf("ERR No such user '%s'", value)
		}
		return func(client *command.Client) bool { return client.User() == user }, nil
	case command.Is(name, "maxage"):
		seconds, ok := number.ParseInt(value)
		if !ok {
			return nil, command.Error("ERR maxage is not an integer or out of range")
		} else if seconds <= 0 {
			return nil, command.Error("ERR maxage should be greater than 0")
		}
		return func(client *command.Client) bool { return (c.Tx.NowMs()-client.CreatedMs)/1000 >= seconds }, nil
	}
	return nil, command.ErrSyntax
}

func (f *family) kill(c *command.Call) error {
	if len(c.Args) == 3 {
		if f.killAll(c, false, func(client *command.Client) bool { return client.Addr == string(c.Args[2]) }) == 0 {
			return command.Error("ERR No such client")
		}
		c.Reply.OK()
		return nil
	}
	var filters []filter
	skipMe := true
	for rest := c.Args[2:]; len(rest) > 0; rest = rest[2:] {
		if len(rest) == 1 {
			return command.ErrSyntax
		}
		if command.Is(rest[0], "skipme") {
			if skipMe = command.Is(rest[1], "yes"); !skipMe && !command.Is(rest[1], "no") {
				return command.ErrSyntax
			}
			continue
		}
		matches, err := f.parseFilter(c, rest[0], rest[1])
		if err != nil {
			return err
		}
		filters = append(filters, matches)
	}
	c.Reply.Int(f.killAll(c, skipMe, filters...))
	return nil
}

// killAll disconnects the clients that pass every filter, and counts them.
func (f *family) killAll(c *command.Call, skipMe bool, filters ...filter) (killed int) {
	for _, client := range f.clients.Clients() {
		switch {
		case slices.ContainsFunc(filters, func(matches filter) bool { return !matches(client) }):
		case client != c.Client && f.clients.Kill(client.ID):
			killed++
		case client == c.Client && !skipMe:
			client.Closing = true
			killed++
		}
	}
	return killed
}

func (f *family) unblock(c *command.Call) error {
	if len(c.Args) > 4 {
		return command.Errorf("ERR unknown subcommand or wrong number of arguments for '%.128s'. Try CLIENT HELP.", c.Args[1])
	}
	withError := len(c.Args) == 4 && command.Is(c.Args[3], "error")
	if len(c.Args) == 4 && !withError && !command.Is(c.Args[3], "timeout") {
		return command.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	c.Reply.Flag(f.clients.Unblock(id, withError))
	return nil
}
