package scripting

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/script"
)

const errNoScript command.Error = "NOSCRIPT No matching script. Please use EVAL."

func flagsOfSource(source []byte) script.Flags {
	if flags, _, err := script.ParseScript(source); err == nil {
		return flags
	}
	return script.Undeclared
}

func (f family) eval(c *command.Call, readOnly bool) error {
	keys, err := countKeys(c.Args, command.ErrNotInteger)
	if err != nil {
		return err
	}
	program, err := f.Scripts.Load(c, c.Args[1], script.Evictable)
	if err != nil {
		return err
	}
	return f.Run(c, program, keys, readOnly)
}

func (f family) evalSHA(c *command.Call, readOnly bool) error {
	if len(c.Args[1]) != script.DigestBytes {
		return errNoScript
	}
	keys, err := countKeys(c.Args, command.ErrNotInteger)
	if err != nil {
		return err
	}
	program := f.Scripts.Use(c.Args[1])
	if program == nil {
		return errNoScript
	}
	return f.Run(c, program, keys, readOnly)
}

func (f family) loadScript(c *command.Call) error {
	program, err := f.Scripts.Load(c, c.Args[2], script.Pinned)
	if err == nil {
		c.Reply.BulkString(program.Name)
	}
	return err
}

func (f family) exists(c *command.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, digest := range c.Args[2:] {
		c.Reply.Flag(f.Scripts.Has(digest))
		c.Tx.Step()
	}
	return nil
}

func (f family) flushScripts(c *command.Call) error {
	if !isFlushMode(c.Args[2:]) {
		return command.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	f.Scripts.Flush()
	c.Reply.OK()
	return nil
}

func debug(c *command.Call) error {
	switch mode := c.Args[2]; {
	case command.Is(mode, "yes"), command.Is(mode, "sync"):
		return command.Error("ERR the Lua debugger is not supported")
	case !command.Is(mode, "no"):
		return command.Error("ERR Use SCRIPT DEBUG YES/SYNC/NO")
	}
	c.Reply.OK()
	return nil
}
