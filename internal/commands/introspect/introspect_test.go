package introspect

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// tableOf registers some commands, which do nothing, and then this package's.
func tableOf(specs ...*spec.Command) *command.Table {
	table := command.NewTable()
	for _, s := range specs {
		table.Add(s, func(*command.Call) error { return nil })
	}
	Register(table)
	return table
}

// fullTable has every command that has a spec.
func fullTable() *command.Table {
	var specs []*spec.Command
	for _, s := range spec.All() {
		switch {
		case s == &spec.CommandCmd:
		case s.Subcommands == nil:
			specs = append(specs, s)
		default:
			specs = append(specs, s.Subcommands...)
		}
	}
	return tableOf(slices.DeleteFunc(specs, func(s *spec.Command) bool { return s.Word() == "help" })...)
}

// run calls a handler directly and decodes its one reply.
func run(t *testing.T, table *command.Table, resp3 bool, line string) resp.Value {
	t.Helper()
	call := &command.Call{Args: bytes.Fields([]byte(line)), Reply: &resp.Writer{RESP3: resp3}}
	found, err := table.Resolve(call.Args)
	if err == nil {
		err = found.Handler(call)
	}
	if err != nil {
		call.Reply.Error(err.Error())
	}
	wire := bufio.NewReader(bytes.NewReader(call.Reply.Bytes()))
	reply, err := resp.ReadValue(wire)
	if _, more := wire.Peek(1); err != nil || more == nil {
		t.Fatalf("%s: not exactly one reply: %v", line, err)
	}
	return reply
}

// recorded holds Redis's replies in RESP3; the interop test checks that they are.
var recorded = map[string]string{
	"command info GET nope": `[["get", (integer) 2, (set) [readonly, fast], ` +
		`(integer) 1, (integer) 1, (integer) 1, (set) [@read, @string, @fast], (set) [], ` +
		`(set) [{"flags": (set) [RO, access], ` +
		`"begin_search": {"type": "index", "spec": {"index": (integer) 1}}, ` +
		`"find_keys": {"type": "range", "spec": {"lastkey": (integer) 0, "keystep": (integer) 1, "limit": (integer) 0}}}], ` +
		`(set) []], (null)]`,
	"command info config|GET config|get|x get|x config|": `[["config|get", (integer) -3, (set) [admin, noscript, loading, stale], ` +
		`(integer) 0, (integer) 0, (integer) 0, (set) [@admin, @slow, @dangerous], (set) [], (set) [], (set) []], ` +
		`(null), (null), (null)]`,
	"command info zunion": `[["zunion", (integer) -3, (set) [readonly, movablekeys], ` +
		`(integer) 0, (integer) 0, (integer) 0, (set) [@read, @sortedset, @slow], (set) [], ` +
		`(set) [{"flags": (set) [RO, access], ` +
		`"begin_search": {"type": "index", "spec": {"index": (integer) 1}}, ` +
		`"find_keys": {"type": "keynum", "spec": {"keynumidx": (integer) 0, "firstkey": (integer) 1, "keystep": (integer) 1}}}], ` +
		`(set) []]]`,
	"command info xread": `[["xread", (integer) -4, (set) [readonly, blocking, movablekeys], ` +
		`(integer) 0, (integer) 0, (integer) 0, (set) [@read, @stream, @slow, @blocking], (set) [], ` +
		`(set) [{"flags": (set) [RO, access], ` +
		`"begin_search": {"type": "keyword", "spec": {"keyword": "STREAMS", "startfrom": (integer) 1}}, ` +
		`"find_keys": {"type": "range", "spec": {"lastkey": (integer) -1, "keystep": (integer) 1, "limit": (integer) 2}}}], ` +
		`(set) []]]`,
	"command docs nope":                           `{}`,
	"command list x":                              `(error) ERR syntax error`,
	"command list filterby pattern":               `(error) ERR syntax error`,
	"command list filterby x y":                   `(error) ERR syntax error`,
	"command list filterby module x":              `[]`,
	"command list filterby aclcat nope":           `[]`,
	"command list filterby pattern GETD*":         `["getdel"]`,
	"command getkeys mset a 1 b 2":                `["a", "b"]`,
	"command getkeys object freq a":               `["a"]`,
	"command getkeysandflags lmove a b left left": `[["a", (set) [RW, access, delete]], ["b", (set) [RW, insert]]]`,
	"command getkeys nope a":                      `(error) ERR Invalid command specified`,
	"command getkeys object nope a":               `(error) ERR Invalid command specified`,
	"command getkeys object":                      `(error) ERR The command has no key arguments`,
	"command getkeys spublish a b":                `(error) ERR The command has no key arguments`,
	"command getkeys get":                         `(error) ERR Invalid number of arguments specified for command`,
	"command getkeys zunion 2 a":                  `(error) ERR Invalid arguments specified for command`,
	"command getkeys xread count 1 a":             `(error) ERR Invalid arguments specified for command`,
}

func TestRecordedReplies(t *testing.T) {
	table := fullTable()
	for line, want := range recorded {
		if got := run(t, table, true, line).String(); got != want {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestOnlyRegisteredCommandsShow(t *testing.T) {
	table := tableOf(&spec.Get, &spec.Set, &spec.ConfigGet)
	if err := table.Rename("set", ""); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"command count":                          `(integer) 3`,
		"command list filterby pattern CONFIG*":  `["config", "config|get", "config|help"]`,
		"command list filterby aclcat String":    `["get"]`,
		"command info set del config|set client": `[(nil), (nil), (nil), (nil)]`,
		"command docs set del config|set client": `[]`,
	} {
		if got := run(t, table, false, line).String(); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
	if subs := run(t, table, false, "command info config").Elems[0].Elems[9].Elems; len(subs) != 2 {
		t.Errorf("CONFIG has subcommands %v, want GET and HELP", subs)
	}
}

func TestNamingNoCommandDescribesAll(t *testing.T) {
	table := fullTable()
	for line, perCommand := range map[string]int{"command": 1, "command info": 1, "command docs": 2} {
		for _, resp3 := range []bool{false, true} {
			if got, want := len(run(t, table, resp3, line).Elems), perCommand*len(spec.All()); got != want {
				t.Errorf("%s: %d elements, want %d", line, got, want)
			}
		}
	}
}

func TestHelpListsRegisteredSubcommands(t *testing.T) {
	want := []string{
		"MEMORY <subcommand> [<arg> [value] [opt] ...]. Subcommands are:",
		"USAGE key [SAMPLES count]", "    " + spec.MemoryUsage.Summary,
		"HELP", "    " + spec.MemoryHelp.Summary,
	}
	reply := run(t, tableOf(&spec.MemoryUsage), false, "memory help")
	if got := client.Strings(reply); !slices.Equal(got, want) || reply.Elems[0].Kind != resp.KindStatus {
		t.Errorf("got %s, want the statuses\n%s", reply, strings.Join(want, "\n"))
	}
}

func TestLongRepliesStopAtTheLimit(t *testing.T) {
	h := handlers{fullTable()}
	for name, handler := range map[string]command.Handler{"info": h.info, "docs": h.docs} {
		call := &command.Call{
			Args:  bytes.Fields([]byte("command " + name + strings.Repeat(" client", 1000))),
			Reply: &resp.Writer{LimitBytes: 20_000},
		}
		if err := handler(call); err != nil || !call.Reply.Overflowed() {
			t.Errorf("%s: error %v, overflowed %v", name, err, call.Reply.Overflowed())
		}
	}
}
