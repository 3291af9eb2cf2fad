package monitoring

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
)

type slowEntry struct {
	id, atSeconds    int64
	elapsed          time.Duration
	args             []string
	addr, clientName string
}

type slowLog struct {
	redactor
	slowerThanMicros, maxLen, maxArgs, maxArgBytes *config.Int
	tally                                          *stats.SlowTally

	mu      sync.Mutex
	entries []*slowEntry // oldest first; none changes once it is here
	nextID  int64
}

func registerSlowLog(t *command.Table, cfg *config.Config, info *stats.Registry, hide redactor) *slowLog {
	l := &slowLog{
		redactor: hide, tally: &info.Slow,
		slowerThanMicros: cfg.Int("slowlog-log-slower-than"), maxLen: cfg.Int("slowlog-max-len"),
		maxArgs: cfg.Int("slowlog-entry-max-argc"), maxArgBytes: cfg.Int("slowlog-entry-max-string-len"),
	}
	t.Add(&spec.SlowLogGet, l.get)
	t.Add(&spec.SlowLogLen, l.count)
	t.Add(&spec.SlowLogReset, l.reset)
	info.Add(stats.Stats, func(r *stats.Report) {
		all := l.tally.All()
		r.Int("slowlog_commands_count", all.Count)
		r.Textf("slowlog_commands_time_ms_max", "%.2f", stats.Milliseconds(all.Worst))
		r.Textf("slowlog_commands_time_ms_sum", "%.2f", stats.Milliseconds(all.Sum))
	})
	return l
}

func (l *slowLog) threshold() time.Duration {
	if micros := l.slowerThanMicros.Load(); micros >= 0 {
		return saturate(micros, time.Microsecond)
	}
	return never
}

func (l *slowLog) add(c *command.Call, cmd *command.Command, args [][]byte, elapsed time.Duration) {
	entry := &slowEntry{atSeconds: c.Tx.NowMs() / 1000, elapsed: elapsed, args: l.abridge(l.redact(cmd, args))}
	if c.Client != nil {
		entry.addr, entry.clientName = c.Client.Addr, c.Client.Profile().Name
	}
	l.tally.Add(cmd.Spec.Name, elapsed)
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.id = l.nextID
	l.nextID++
	l.entries = append(l.entries, entry)
	if excess := int64(len(l.entries)) - l.maxLen.Load(); excess > 0 {
		clear(l.entries[:excess])
		l.entries = l.entries[excess:]
	}
}

// abridge copies as much of the arguments as an entry keeps.
func (l *slowLog) abridge(args [][]byte) []string {
	kept, maxBytes := make([]string, min(int64(len(args)), l.maxArgs.Load())), l.maxArgBytes.Load()
	for i := range kept {
		switch arg := args[i]; {
		case i == len(kept)-1 && len(kept) < len(args):
			kept[i] = fmt.Sprintf("... (%d more arguments)", len(args)-i)
		case int64(len(arg)) > maxBytes:
			kept[i] = fmt.Sprintf("%s... (%d more bytes)", arg[:maxBytes], int64(len(arg))-maxBytes)
		default:
			kept[i] = string(arg)
		}
	}
	return kept
}

// latest returns up to count entries, or with -1 all, oldest first.
func (l *slowLog) latest(count int) []*slowEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	if count < 0 || count > len(l.entries) {
		count = len(l.entries)
	}
	return slices.Clone(l.entries[len(l.entries)-count:])
}

func (l *slowLog) get(c *command.Call) (err error) {
	count := 10
	if len(c.Args) > 3 {
		return command.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try SLOWLOG HELP.", c.Args[1])
	}
	if len(c.Args) == 3 {
		if count, err = command.AtLeast(c.Args[2], -1, "ERR count should be greater than or equal to -1"); err != nil {
			return err
		}
	}
	entries := l.latest(count)
	c.Reply.Array(len(entries))
	for _, entry := range slices.Backward(entries) {
		c.Reply.Array(6)
		c.Reply.Int64(entry.id)
		c.Reply.Int64(entry.atSeconds)
		c.Reply.Int64(entry.elapsed.Microseconds())
		c.Reply.Array(len(entry.args))
		for _, arg := range entry.args {
			c.Reply.BulkString(arg)
		}
		c.Reply.BulkString(entry.addr)
		c.Reply.BulkString(entry.clientName)
	}
	return nil
}

func (l *slowLog) count(c *command.Call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.Reply.Int(len(l.entries))
	return nil
}

func (l *slowLog) reset(c *command.Call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
	c.Reply.OK()
	return nil
}
