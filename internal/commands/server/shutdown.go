package server

import (
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/persist"
)

const errShutdownRefused command.Error = "ERR Errors trying to SHUTDOWN. Check logs."

func (f *family) shutdown(c *command.Call) error {
	known := []string{"nosave", "save", "now", "force", "abort"}
	var words []string
	for _, arg := range c.Args[1:] {
		at := slices.IndexFunc(known, func(word string) bool { return command.Is(arg, word) })
		if at < 0 {
			return command.ErrSyntax
		}
		words = append(words, known[at])
	}
	options, abort := persist.StopOptionsOf(words), slices.Contains(words, "abort")
	switch busy := c.Session.Busy(); {
	case abort && options != persist.StopOptions{}, options.Save && options.NoSave:
		return command.ErrSyntax
	case abort:
		return f.abortShutdown(c)
	case busy != nil && !options.NoSave:
		return busy
	case busy != nil:
		options.Now, options.Force = true, true // waiting for replicas, or starting a log, takes the locks that the script holds
	}
	// The client learns of success when its connection closes.
	return c.AwaitStatus("", func(done func(error)) {
		f.host.Shutdown(options, func(error) { done(errShutdownRefused) })
	})
}

func (f *family) abortShutdown(c *command.Call) error {
	if !f.host.AbortShutdown() {
		return command.Error("ERR No shutdown in progress.")
	}
	c.Reply.OK()
	return nil
}
