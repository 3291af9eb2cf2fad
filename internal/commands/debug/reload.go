package debug

import "github.com/quoitdb/quoit/internal/command"

func (f *family) reload(c *command.Call) error {
	saveFirst := true
	for _, option := range c.Args[2:] {
		switch {
		case command.Is(option, "nosave") && c.Clustered: // the node would stay in sync with other data
			return command.Error("ERR DEBUG RELOAD NOSAVE is not allowed in cluster mode")
		case command.Is(option, "nosave"):
			saveFirst = false
		case command.Is(option, "noflush"), command.Is(option, "merge"):
			return command.Error("ERR DEBUG RELOAD cannot merge a dump with the data in memory")
		default:
			return command.Error("ERR DEBUG RELOAD only supports the MERGE, NOFLUSH and NOSAVE options.")
		}
	}
	return awaitLoad(c, "RDB dump", func(done func(error)) error { return f.files.ReloadDump(saveFirst, done) })
}

func (f *family) loadLog(c *command.Call) error { return awaitLoad(c, "AOF files", f.files.ReloadLog) }

func awaitLoad(c *command.Call, what string, load func(done func(error)) error) error {
	if !c.MayAwait() {
		return command.Error("ERR Command not allowed inside a transaction")
	}
	return c.AwaitStatus("OK", func(done func(error)) {
		reply := func(err error) {
			if err != nil {
				err = command.Errorf("ERR Error trying to load the %s, check server logs.", what)
			}
			done(err)
		}
		if err := load(reply); err != nil {
			reply(err)
		}
	})
}
