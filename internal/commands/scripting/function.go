package scripting

import (
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/glob"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/script"
)

const engineName = "LUA"

func (f family) fcall(c *command.Call, readOnly bool) error {
	c.Tx.DependOnKeyless()
	program := f.Libraries.Find(c.Args[1])
	if program == nil {
		return command.Error("ERR Function not found")
	}
	keys, err := countKeys(c.Args, command.Error("ERR Bad number of keys provided"))
	if err != nil {
		return err
	}
	return f.Run(c, program, keys, readOnly)
}

// changed counts a change to the libraries, so that the command is journalled.
func changed(c *command.Call) { c.Tx.ChangedEverything() }

// showsLibraries makes a handler's reply, even an error, wait until the last change to them is safe.
func showsLibraries(handler command.Handler) command.Handler {
	return func(c *command.Call) error {
		c.Tx.DependOnKeyless()
		return handler(c)
	}
}

func errTooManyOptions(c *command.Call) error {
	return command.Errorf("ERR unknown subcommand or wrong number of arguments for '%.128s'. Try FUNCTION HELP.", c.Args[1])
}

func (f family) loadLibrary(c *command.Call) error {
	last := len(c.Args) - 1
	for _, option := range c.Args[2:last] {
		if !command.Is(option, "replace") {
			return command.Errorf("ERR Unknown option given: %s", option)
		}
	}
	name, err := f.Libraries.Load(c, c.Args[last], last > 2)
	if err != nil {
		return err
	}
	changed(c)
	c.Reply.BulkString(name)
	return nil
}

func (f family) delete(c *command.Call) error {
	if !f.Libraries.Delete(string(c.Args[2])) {
		return command.Error("ERR Library not found")
	}
	changed(c)
	c.Reply.OK()
	return nil
}

func (f family) flushLibraries(c *command.Call) error {
	if len(c.Args) > 3 {
		return errTooManyOptions(c)
	}
	if !isFlushMode(c.Args[2:]) {
		return command.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	f.Libraries.Flush()
	changed(c)
	c.Reply.OK()
	return nil
}

func (f family) dump(c *command.Call) error {
	c.Reply.Bulk(f.Libraries.Dump())
	return nil
}

func (f family) restore(c *command.Call) error {
	policy := script.Append
	switch options := c.Args[3:]; {
	case len(options) > 1:
		return errTooManyOptions(c)
	case len(options) == 0, command.Is(options[0], "append"):
	case command.Is(options[0], "replace"):
		policy = script.Replace
	case command.Is(options[0], "flush"):
		policy = script.ReplaceAll
	default:
		return command.Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	if err := f.Libraries.Restore(c, c.Args[2], policy); err != nil {
		return err
	}
	changed(c)
	c.Reply.OK()
	return nil
}

func (f family) list(c *command.Call) error {
	pattern, filtered, withCode := []byte("*"), false, false
	for args := c.Args[2:]; len(args) > 0; args = args[1:] {
		switch {
		case !withCode && command.Is(args[0], "withcode"):
			withCode = true
		case filtered || !command.Is(args[0], "libraryname"):
			return command.Errorf("ERR Unknown argument %s", args[0])
		case len(args) == 1:
			return command.Error("ERR library name argument was not given")
		default:
			pattern, filtered, args = args[1], true, args[1:]
		}
	}
	libraries := slices.DeleteFunc(f.Libraries.All(), func(l *script.Library) bool { return !glob.Match(pattern, []byte(l.Name), true) })
	c.Reply.Array(len(libraries))
	for _, library := range libraries {
		describeLibrary(c.Reply, library, withCode)
		c.Tx.Step()
	}
	return nil
}

func writeStrings(w *resp.Writer, texts ...string) {
	for _, text := range texts {
		w.BulkString(text)
	}
}

func describeLibrary(w *resp.Writer, library *script.Library, withCode bool) {
	var code []string
	if withCode {
		code = []string{"library_code", library.Source}
	}
	w.Map(3 + len(code)/2)
	writeStrings(w, "library_name", library.Name, "engine", engineName, "functions")
	w.Array(len(library.Functions))
	for _, function := range library.Functions {
		w.Map(3)
		writeStrings(w, "name", function.Name, "description")
		w.BulkOrNull(function.Description, function.Description != nil)
		w.BulkString("flags")
		names := function.Flags.Names()
		w.Set(len(names))
		for _, name := range names {
			w.Status(name)
		}
	}
	writeStrings(w, code...)
}

func (f family) stats(c *command.Call) error {
	w := c.Reply
	w.Map(2)
	w.BulkString("running_script")
	switch overdue := f.Overdue(); {
	case overdue == nil:
		w.Null()
	case overdue.Kind != script.Function:
		return overdue.Kind.ErrBusy()
	default:
		w.Map(3)
		writeStrings(w, "name", overdue.Name, "command")
		w.Array(len(overdue.Command))
		writeStrings(w, overdue.Command...)
		w.BulkString("duration_ms")
		w.Int64(overdue.Elapsed().Milliseconds())
	}
	usage := f.Libraries.Usage()
	w.BulkString("engines")
	w.Map(1)
	w.BulkString(engineName)
	w.Map(2)
	w.BulkString("libraries_count")
	w.Int64(usage.Libraries)
	w.BulkString("functions_count")
	w.Int64(usage.Programs)
	return nil
}
