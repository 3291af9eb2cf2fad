package check

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/quoitdb/quoit/internal/rdb/load"
	"github.com/quoitdb/quoit/internal/script"
)

// maxNameBytes is how much of a key's name is shown.
const maxNameBytes = 200

// report collects the text for the user.
type report struct{ text strings.Builder }

// printable escapes whatever would not show as itself on one line.
func printable(s string) string {
	quoted := strconv.Quote(s)
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(quoted[1 : len(quoted)-1])
}

func (r *report) line(format string, args ...any) {
	r.text.WriteString(printable(fmt.Sprintf(format, args...)) + "\n")
}

// origin says what a dump states about itself.
func (r *report) origin(dump load.Result) {
	checksum := "none"
	if dump.Checksummed {
		checksum = "correct"
	}
	r.line("Format: %s, checksum %s", dump.Signature, checksum)
	facts := map[string]string{}
	for _, aux := range dump.Aux {
		facts[aux.Name] = aux.Value
	}
	// The first two state a version of Redis as well.
	for _, writer := range []string{"Quoit", "Valkey", "Redis"} {
		if version, stated := facts[strings.ToLower(writer)+"-ver"]; stated {
			r.line("Written by: %s %.40s", writer, version)
			break
		}
	}
	if seconds, err := strconv.ParseInt(facts["ctime"], 10, 64); err == nil {
		r.line("Written at: %s", time.Unix(seconds, 0).UTC().Format(time.RFC3339))
	}
}

func (r *report) contents(keys *tally, libraries []*script.Library) {
	var rows []string
	total := 0
	for _, g := range slices.SortedFunc(maps.Keys(keys.groups), group.compare) {
		sum := keys.groups[g]
		total += sum.keys
		rows = append(rows, fmt.Sprintf("%d\t%s\t%d\t%d\t%d\t%d", g.db, g.kind, sum.keys, sum.timed, sum.elements, sum.memoryBytes))
	}
	r.line("Keys: %d", total)
	r.table("db\ttype\tkeys\twith deadlines\telements\tbytes in memory", rows)

	rows = nil
	for _, key := range keys.largest {
		name := strconv.Quote(string(key.name[:min(len(key.name), maxNameBytes)]))
		if len(key.name) > maxNameBytes {
			name += "..."
		}
		rows = append(rows, fmt.Sprintf("%d\t%s\t%d\t%d\t%s", key.db, key.kind, key.elements, key.memoryBytes, name))
	}
	r.table("db\ttype\telements\tbytes in memory\tlargest keys", rows)

	rows = nil
	for _, library := range libraries {
		for _, function := range library.Functions {
			rows = append(rows, fmt.Sprintf("%q\t%q", library.Name, function.Name))
		}
	}
	slices.Sort(rows)
	r.table("library\tfunction", rows)
	r.line("")
}

// table aligns rows whose cells are parted by tabs, if there are any.
func (r *report) table(heading string, rows []string) {
	if len(rows) == 0 {
		return
	}
	r.line("")
	const gap = 2
	w := tabwriter.NewWriter(&r.text, 0, 0, gap, ' ', 0)
	_, _ = fmt.Fprintf(w, "%s\n%s\n", heading, strings.Join(rows, "\n")) // A Builder never fails.
	_ = w.Flush()
}
