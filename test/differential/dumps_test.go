//go:build interop

package differential

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/generate"
)

// TestRestore lets the collections' commands work on restored values.
func TestRestore(t *testing.T) {
	differ.Run(t, embedded.Start, append(dumpGenerators(), generate.Mix("lists", "sets", "hashes")...)...)
}

// dumpGenerators restores fixed payloads, since each server dumps a value in its own way.
func dumpGenerators() []differ.Generator {
	const footer = "\x06\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	restore := func(kind, body string) differ.Generator {
		return func(r *differ.Rand) differ.Command {
			payload := body + footer
			if r.OneIn(10) {
				payload = r.Bad()
			}
			return differ.Cmd("RESTORE", r.Key(kind), r.Pick("0", "0", "1", "-1", r.DeadlineMs()), payload, "ABSTTL").
				With(r.Maybe("REPLACE")...).With(r.Maybe(r.Pick("IDLETIME", "FREQ"), r.Int(-1, 300))...).Shrinks()
		}
	}
	return []differ.Generator{
		restore("string", "\x00\xc0\x07"),
		restore("list", "\x01\x02\x01a\x01b"),
		restore("set", "\x02\x02\xc0\x01\xc0\x02"),
		restore("zset", "\x03\x01\x01a\x031.5"),
		restore("hash", "\x04\x01\x01a\x01b"),
	}
}
