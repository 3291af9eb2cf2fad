package connection

import (
	"slices"

	"github.com/quoitdb/quoit/internal/command"
)

// The CLIENT subcommands by which a connection describes and adjusts itself.

const errBadName command.Error = "ERR Client names cannot contain spaces, newlines or special characters."

// isPlain reports whether text can stand in CLIENT LIST without being misread.
func isPlain(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c < '!' || c > '~' })
}

func clientID(c *command.Call) error {
	c.Reply.Int64(c.Client.ID)
	return nil
}

func getName(c *command.Call) error {
	name := c.Client.Profile().Name
	c.Reply.BulkOrNull([]byte(name), name != "")
	return nil
}

func setName(c *command.Call) error {
	if !isPlain(c.Args[2]) {
		return errBadName
	}
	c.Client.EditProfile(func(p *command.Profile) { p.Name = string(c.Args[2]) })
	c.Reply.OK()
	return nil
}

func setInfo(c *command.Call) error {
	attribute, value := c.Args[2], c.Args[3]
	isName := command.Is(attribute, "lib-name")
	if !isName && !command.Is(attribute, "lib-ver") {
		return command.Errorf("ERR Unrecognized option '%s'", attribute)
	}
	if !isPlain(value) {
		return command.Errorf("ERR %s cannot contain spaces, newlines or special characters.", attribute)
	}
	c.Client.EditProfile(func(p *command.Profile) {
		if isName {
			p.LibName = string(value)
		} else {
			p.LibVersion = string(value)
		}
	})
	c.Reply.OK()
	return nil
}

func replyMode(c *command.Call) error {
	switch mode := c.Args[2]; {
	case command.Is(mode, "on"):
		c.Client.Silenced = 0
	case command.Is(mode, "off"):
		c.Client.Silenced = command.Forever
	case !command.Is(mode, "skip"):
		return command.ErrSyntax
	case c.Client.Silenced != command.Forever:
		c.Client.Silenced = 2 // this reply and the next
	}
	c.Reply.OK()
	return nil
}

// toggle handles a subcommand whose one argument is ON or OFF.
func toggle(c *command.Call, set func(on bool)) error {
	on := command.Is(c.Args[2], "on")
	if !on && !command.Is(c.Args[2], "off") {
		return command.ErrSyntax
	}
	set(on)
	c.Reply.OK()
	return nil
}

func noTouch(c *command.Call) error { return toggle(c, func(on bool) { c.Client.NoTouch = on }) }

func noEvict(c *command.Call) error {
	return toggle(c, func(on bool) { c.Client.EditProfile(func(p *command.Profile) { p.NoEvict = on }) })
}
