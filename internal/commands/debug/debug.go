// Package debug is DEBUG, with the subcommands that test suites use. It refuses
// them all unless enable-debug-command allows the caller.
package debug

import (
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/spec"
)

const errDisabled command.Error = `ERR DEBUG command not allowed. If the enable-debug-command option is set to "local", ` +
	"you can run it from a local connection, otherwise you need to set this option in the configuration file, and then restart the server."

// Engine is what DEBUG steers.
type Engine interface {
	SetActiveExpiry(on bool)
}

// Files is what DEBUG loads the data from again. Each method calls done later,
// unless it returns an error.
type Files interface {
	ReloadDump(saveFirst bool, done func(error)) error
	ReloadLog(done func(error)) error
}

type subcommand struct {
	// usage is the name, then a word for each argument, in brackets if it is optional
	// and with dots if it repeats.
	usage, summary string
	run            command.Handler
}

func (s subcommand) matches(args [][]byte) bool {
	words := strings.Fields(s.usage)
	spare := len(words) - len(args)
	if strings.HasSuffix(s.usage, "...]") {
		spare = max(spare, 0)
	}
	return command.Is(args[0], strings.ToLower(words[0])) && spare >= 0 && spare <= strings.Count(s.usage, "[")
}

type family struct {
	table       *command.Table
	enabled     *config.String
	engine      Engine
	files       Files
	log         *slog.Logger
	subcommands []subcommand
}

// Register adds the family.
func Register(t *command.Table, cfg *config.Config, engine Engine, files Files, log *slog.Logger) {
	f := &family{table: t, enabled: cfg.String("enable-debug-command"), engine: engine, files: files, log: log}
	f.subcommands = []subcommand{
		{"DIGEST", "Sum up all the data, as Redis does.", digestAll},
		{"DIGEST-VALUE [key...]", "Sum up each key's value.", digestValues},
		{"ERROR text", "Reply with the given error.", replyError},
		{"LOADAOF", "Replace the data with what the log holds.", f.loadLog},
		{"LOG message", "Write to the server's log.", f.writeLog},
		{"OBJECT key", "Describe how a key is stored.", f.object},
		{"POPULATE count [prefix] [size]", "Create the missing strings from key:0 on.", populate},
		{"PROTOCOL type", "Reply with a sample of one of the protocol's types.", protocol},
		{"QUICKLIST-PACKED-THRESHOLD size", "Accepted and ignored: it tunes a structure that only Redis has.", ignore},
		{"RELOAD [NOSAVE] [NOFLUSH] [MERGE]", "Write the dump, unless NOSAVE, and replace the data with it. The other options are refused.", f.reload},
		{"SET-ACTIVE-EXPIRE 0|1", "Say whether to remove expired keys that nobody asks for.", f.setActiveExpiry},
		{"SLEEP seconds", "Hold every key's lock for a time.", sleep},
		{"STRINGMATCH-LEN", "Match random patterns against random strings.", matchRandomly},
		{"HELP", "List the subcommands.", f.help},
	}
	t.Add(&spec.Debug, f.dispatch).Open().Forbidden = f.forbidden
}

func (f *family) forbidden(client *command.Client) error {
	if enabled := f.enabled.Load(); enabled == "no" || enabled == "local" && !client.Local {
		return errDisabled
	}
	return nil
}

func (f *family) dispatch(c *command.Call) error {
	at := slices.IndexFunc(f.subcommands, func(s subcommand) bool { return s.matches(c.Args[1:]) })
	if at < 0 {
		return command.Errorf("ERR unknown subcommand or wrong number of arguments for '%.128s'. Try DEBUG HELP.", c.Args[1])
	}
	return f.subcommands[at].run(c)
}

func (f *family) help(c *command.Call) error {
	c.Reply.Array(1 + 2*len(f.subcommands))
	c.Reply.Status("DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")
	for _, s := range f.subcommands {
		c.Reply.Status(s.usage)
		c.Reply.Status("    " + s.summary)
	}
	return nil
}

func replyError(c *command.Call) error { return command.Error(c.Args[2]) }

func ignore(c *command.Call) error {
	c.Reply.OK()
	return nil
}

func (f *family) writeLog(c *command.Call) error {
	f.log.Warn("DEBUG LOG: " + string(c.Args[2]))
	c.Reply.OK()
	return nil
}

// setActiveExpiry, like sleep, takes what is not a number for 0, as Redis does.
func (f *family) setActiveExpiry(c *command.Call) error {
	on, isNumber := number.ParseInt(c.Args[2])
	f.engine.SetActiveExpiry(isNumber && on != 0)
	c.Reply.OK()
	return nil
}

// sleep holds up every command that has keys. It steps, so that its loop moves on.
func sleep(c *command.Call) error {
	const stepsPerNap = 1024
	seconds, isNumber := number.ParseFloat(c.Args[2])
	c.Tx.LockAll()
	for start := time.Now(); isNumber && time.Since(start).Seconds() < seconds; {
		time.Sleep(time.Millisecond)
		for range stepsPerNap {
			c.Tx.Step()
		}
	}
	c.Reply.OK()
	return nil
}
