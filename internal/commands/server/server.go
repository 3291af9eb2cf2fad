// Package server is the commands about the server as a whole: INFO, TIME and SHUTDOWN.
package server

import (
	"slices"
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
)

// Host is the server that the commands act on.
type Host interface {
	Now() time.Time
	// Shutdown starts to stop the server, and does not wait.
	Shutdown()
}

type family struct {
	host Host
	info *stats.Registry
}

// Register adds the family.
func Register(t *command.Table, host Host, info *stats.Registry) {
	f := &family{host, info}
	t.Add(&spec.Info, f.report).OpenIf(func(args [][]byte) bool { return slices.Contains(sections(args), stats.Keyspace) })
	t.Add(&spec.Time, f.time)
	t.Add(&spec.Shutdown, f.shutdown)
}

func sections(args [][]byte) []stats.Section {
	var names []string
	for _, arg := range args[1:] {
		names = append(names, string(arg))
	}
	return stats.Select(names)
}

func (f *family) report(c *command.Call) error {
	var report stats.Report
	for _, section := range sections(c.Args) {
		f.info.Write(&report, section)
		if section != stats.Keyspace {
			continue
		}
		for db := range c.Tx.Databases() {
			if s := c.Tx.Stats(db); s.Keys > 0 {
				report.Textf("db"+strconv.Itoa(db), "keys=%d,expires=%d,avg_ttl=%d,subexpiry=0", s.Keys, s.Timed, s.MeanTTLMs)
			}
		}
	}
	c.Reply.Verbatim(report.String())
	return nil
}

func (f *family) time(c *command.Call) error {
	now := f.host.Now()
	c.Reply.Array(2)
	c.Reply.BulkInt(now.Unix())
	c.Reply.BulkInt(int64(now.Nanosecond() / 1000))
	return nil
}

func (f *family) shutdown(c *command.Call) error {
	given := map[string]bool{}
	options := []string{"nosave", "save", "now", "force", "abort"}
	for _, arg := range c.Args[1:] {
		at := slices.IndexFunc(options, func(option string) bool { return command.Is(arg, option) })
		if at < 0 {
			return command.ErrSyntax
		}
		given[options[at]] = true
	}
	switch {
	case given["abort"] && len(given) > 1, given["save"] && given["nosave"]:
		return command.ErrSyntax
	case given["abort"]:
		return command.Error("ERR No shutdown in progress.")
	case given["save"] && !given["force"]:
		return command.Error("ERR Errors trying to SHUTDOWN. Data is kept in memory only and cannot be saved.")
	}
	// The client learns of success when its connection closes.
	c.Client.Silenced = command.Forever
	f.host.Shutdown()
	return nil
}
