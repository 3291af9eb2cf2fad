package code_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/lua/code"
	"github.com/quoitdb/quoit/internal/lua/compile"
)

func TestDescribeCallee(t *testing.T) {
	for body, want := range map[string]string{
		"g()":                "global g",
		"local l l()":        "local l",
		"u()":                "upvalue u",
		"g.f()":              "field f",
		"g[1]()":             "field ?",
		"g:m()":              "method m",
		"(g or u)()":         " ",
		"(function() end)()": " ",
		"do local l end g()": "global g",
	} {
		chunk, err := compile.Compile("=test", []byte("local u return function() "+body+" end"), nil)
		if err != nil {
			t.Fatal(err)
		}
		p := chunk.Protos[0]
		kind, name := p.DescribeCallee(slices.IndexFunc(p.Code, func(in code.Instruction) bool { return in.Op == code.Call }))
		if got := kind + " " + name; got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestChunkID(t *testing.T) {
	long := strings.Repeat("x", 100)
	for source, want := range map[string]string{
		"@user_script": "user_script",
		"=" + long:     long[:59],
		"@" + long:     "..." + long[:52],
		"return 1":     `[string "return 1"]`,
		"a()\nb()":     `[string "a()..."]`,
		long:           `[string "` + long[:43] + `..."]`,
	} {
		if got := code.ChunkID(source, code.RuntimeIDBytes); got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func TestTableSize(t *testing.T) {
	for count, want := range map[int]int{0: 0, 15: 15, 16: 16, 17: 18, 31: 32, 33: 36, 1000: 1024} {
		if got := code.TableSize(count); got != want {
			t.Errorf("%d: got %d, want %d", count, got, want)
		}
	}
}
