//go:build interop

package conformance

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/lua/grammar"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

var record = flag.Bool("record", false, "write Redis's results into testdata")

// startRedis returns what run is to a State, for Redis.
func startRedis(t *testing.T) func(script string) string {
	c := client.Connect(t, peer.StartRedis(t).Addr)
	return func(script string) string {
		reply := strings.Join(client.Strings(c.Do("EVAL", script, "0")), "")
		return strings.TrimPrefix(reply, "ERR Error compiling script (new function): ")
	}
}

func TestRecordingsAreRediss(t *testing.T) {
	redis := startRedis(t)
	if *record {
		eachRecording(t, func(path string, lines []string) {
			var kept []string
			for _, line := range lines {
				if program, ok := strings.CutPrefix(line, "> "); ok {
					kept = append(kept, line, spell(redis(wrap(program))))
				} else if line == "" || line[0] == '#' {
					kept = append(kept, line)
				}
			}
			if err := os.WriteFile(path, []byte(strings.Join(kept, "\n")), 0o644); err != nil {
				t.Fatal(err)
			}
		})
	}
	checkRecordings(t, redis)
}

func TestGeneratedPrograms(t *testing.T) {
	for name, generate := range map[string]func(seed uint64) string{
		"language": grammar.Program,
		"syntax": func(seed uint64) string {
			return wrap("return syntax(" + literal(grammar.Damage(grammar.Program(seed), seed)) + ")")
		},
		"values": func(seed uint64) string {
			return wrap("local v = " + values.Expand("$V", 4, seed) + " json.encode_number_precision(" + values.Expand("$P", 1, seed) + `)
				json.encode_sparse_array(#cmsgpack.pack(v) % 2 == 0) json.encode_invalid_numbers(true)
				return try(json.encode, v), try(cjson.encode, v), cmsgpack.pack(v), cmsgpack.unpack(cmsgpack.pack(v))`)
		},
		"json": func(seed uint64) string {
			text := documents.Expand("$V   ", 4, seed)
			return wrap("local a, b = " + literal(text) + ", " + literal(grammar.Damage(text, seed)) + ` json.decode_invalid_numbers(false)
				return try(cjson.decode, a), try(cjson.decode, a), try(cjson.decode, b), try(json.decode, a)`)
		},
		"msgpack": func(seed uint64) string {
			return wrap("local s = " + literal(messages.Expand("$V$V", 3, seed)) + `
				return try(cmsgpack.unpack, s), try(cmsgpack.unpack_one, s), try(cmsgpack.unpack_limit, s, 2, 1)`)
		},
		"struct": func(seed uint64) string {
			return wrap(values.Expand(`local f, s = "$F", ("\2\0\200\255ab\127\128\1"):rep(9)
				return try(struct.size, f), try(struct.pack, f, $N, $N, $N, $S), try(struct.unpack, f, s, $P)`, 4, seed))
		},
		"bit": func(seed uint64) string {
			return wrap(values.Expand("return bit.$O($N, $N), bit.$O($N, $P, $N)", 1, seed))
		},
	} {
		t.Run(name, func(t *testing.T) {
			redis, l := startRedis(t), newState()
			for seed := range uint64(2000) {
				script := generate(seed)
				if got, want := run(l, script), redis(script); got != want {
					t.Fatalf("seed %d: %s\n got %s\nwant %s", seed, strings.TrimPrefix(script, helpers), spell(got), spell(want))
				}
			}
		})
	}
}

// literal writes s as a Lua string.
func literal(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\x00", `\000`).Replace(s) + `"`
}

var values = grammar.Grammar{
	'V': {"$N", "$S", "$S", "true", "false", "nil", "cjson.null", "{}", "{$L}", "{$L}", "{$M}", "{$M}", "{$M, $L}"},
	'L': {"$V", "$V, $L", "$V, $V, $L"},
	'M': {"[$S] = $V", "[$P] = $V", "[$S] = $V, $M", "[$S] = $V, $M", "[$P + 0.5] = $V, $M", "[$P * 2] = $V, $M"},
	'S': {`"a"`, `""`, `"name"`, `"id"`, `"a/b\\\"\n\t\0\127\200"`, `("x"):rep(31)`, `("y"):rep(32)`, `("z"):rep(256)`},
	'N': strings.Fields(`1 0 -1 -32 -33 127 128 -128 -129 255 256 65535 65536 -32768 -32769 2^31 -2^31 -2^31-1 2^32-1 2^32 2^53 2^63 -2^63
		2^64 1e14 1e15 123456789012345 0.1 0.5 1.5 2.5 -2.5 1/3 1e-5 1e100 1e-310 99999.5 1/0 -1/0 0/0 "12" $P*1000 $P/7`),
	'P': strings.Fields("1 2 3 4 5 8 13 14 14 14"),
	'F': {"$T", "$T$F", "$T$F", "$T$T$F"},
	'T': strings.Split("b,B,h,H,l,L,T,i,I,i$P,I$P,i0,f,d,x,c,c$P,c0,s,<,>,>,!,!$P, ,q", ","),
	'O': strings.Fields("tobit bnot band bor bxor lshift rshift arshift rol ror bswap tohex"),
}

var documents = grammar.Grammar{
	'V': {"$N", "$N", `"$C$C"`, "true", "false", "null", "[]", "{ }", "[$L]", "{$M}", "{$M}", "{$M,$M,$M}", " $V\r\n"},
	'L': {"$V", "$V,$L", "$V, $V,\t$L", "$N,$N,$N,$N,$N,$N,$N,$N,$N,$N,$N,$N,$L"},
	'M': {`"$K$K":$V`, `"$K":$V,$M`, `"$K$K" : $N,"$K$K$K":1,$M`, `"$K$K":1,"$K$K":2,"$K$K":3,"$K$K":4,$M`, `"$K$K":1,"$C":$V`},
	'K': strings.Split("a,b,c,d,e,id,name,x,_,0,7,", ","),
	'C': {"a", "$C$C", "text", `\n`, `\/`, `\"`, `\u0000`, `\u00e9`, `\uFFFD`, `\ud83d\ude00`, "\xff\n", "/"},
	'N': strings.Fields("1 0 -0 12 -7 1.5 1e3 1E-2 2.5e+300 1e999 12345678901234567890 007 1. -.5 +1 0x1F 0x.8p1 inf -Infinity NaN nan(1)"),
}

var messages = grammar.Grammar{
	'V': {
		"\x01", "\x7f", "\xe0", "\xc0", "\xc2", "\xc3", "\xcc$B", "\xcd$B$B", "\xce$W", "\xcf$W$W", "\xd0$B", "\xd1$B$B", "\xd2$W", "\xd3$W$W",
		"\xca$W", "\xcb$W$W", "\xa2$B$B", "\xd9\x01$B", "\xda\x00\x04$W", "\xdb\x00\x00\x00\x00", "\x90", "\x93$V$V$V", "\xdc\x00\x02$V$V",
		"\xdd\x00\x00\x00\x01$V", "\x81$V$V", "\xde\x00\x02\xa1$B$V\x02$V", "\xdf\x00\x00\x00\x01$V$V", "\xc4\x01$B", "\xcd",
	},
	'W': {"$B$B$B$B"},
	'B': {"\x01", "\x00", "\x7f", "\xff", "\xc3", "A"},
}
