package server

import (
	"math"
	"time"

	"github.com/quoitdb/quoit/internal/command"
)

func (f *family) pause(c *command.Call) error {
	all := true
	switch {
	case len(c.Args) > 4:
		return command.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try CLIENT HELP.", c.Args[1])
	case len(c.Args) == 3, command.Is(c.Args[3], "all"):
	case command.Is(c.Args[3], "write"):
		all = false
	default:
		return command.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	ms, err := c.WholeTimeoutMs(c.Args[2])
	if err != nil {
		return err
	}
	const longestMs = int64(math.MaxInt64 / 2 / time.Millisecond)
	f.pauser.Pause(c.Tx, time.Duration(min(ms, longestMs))*time.Millisecond, all)
	c.Reply.OK()
	return nil
}

func (f *family) unpause(c *command.Call) error {
	f.pauser.Unpause()
	c.Reply.OK()
	return nil
}
