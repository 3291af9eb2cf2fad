package compile_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/lua/code"
	"github.com/quoitdb/quoit/internal/lua/compile"
	"github.com/quoitdb/quoit/internal/lua/grammar"
)

func mustCompile(t *testing.T, source string) *code.Proto {
	t.Helper()
	proto, err := compile.Compile("@user_script", []byte(source), nil)
	if err != nil {
		t.Fatalf("%.200s: %v", source, err)
	}
	return proto
}

func TestCodeIsAsShortAsLuacs(t *testing.T) {
	for source, want := range map[string][]code.Op{
		"local a, b, c":                    nil,
		"local a = -(1 + 2) * 2^10 % 7":    {code.LoadK},
		"local a = 1 / 0":                  {code.Div},
		"local a, b a = b + 1":             {code.Add},
		"local a, b a = a .. b .. a":       {code.Move, code.Move, code.Move, code.Concat},
		"local a if not a then a = 1 end":  {code.Test, code.Jump, code.LoadK},
		"local a, b, c a = b or c":         {code.TestSet, code.Jump, code.Move},
		"local a while a < 1 do a = 2 end": {code.Lt, code.Jump, code.LoadK, code.Jump},
		"local a return a:b(...)":          {code.Self, code.Vararg, code.TailCall, code.Return},
	} {
		var got []code.Op
		for _, in := range mustCompile(t, source).Code {
			got = append(got, in.Op)
		}
		if want = append(want, code.Return); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", source, got, want)
		}
	}
}

// Each of these has one list of jumps as long as a jump may be. A compiler
// that walks the list to add to it takes minutes over them.
func TestLongJumpLists(t *testing.T) {
	for _, source := range []string{
		"local a return a" + strings.Repeat(" or a", 60_000),
		"local a if a then " + strings.Repeat("elseif a then ", 40_000) + "end",
		"while true do " + strings.Repeat("do break end ", 120_000) + "end",
	} {
		verify(t, mustCompile(t, source))
	}
}

func TestGeneratedProgramsAreSound(t *testing.T) {
	for seed := range uint64(1000) {
		verify(t, mustCompile(t, grammar.Program(seed)))
	}
}

func FuzzCompile(f *testing.F) {
	for seed := range uint64(20) {
		f.Add([]byte(grammar.Program(seed)))
		f.Add([]byte(grammar.Damage(grammar.Program(seed), seed)))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		proto, err := compile.Compile("=fuzz", source, nil)
		if err == nil {
			verify(t, proto)
		} else if _, ok := errors.AsType[compile.Error](err); !ok {
			t.Fatalf("%T is not a syntax error", err)
		}
	})
}

// verify checks what the machine takes on trust: that all operands are in range.
func verify(t *testing.T, p *code.Proto) {
	t.Helper()
	if len(p.Lines) != len(p.Code) || p.Code[len(p.Code)-1].Op != code.Return || p.Registers > code.MaxRegisters {
		t.Fatalf("malformed prototype %+v", p)
	}
	for pc, in := range p.Code {
		if !inRange(p, pc) {
			t.Fatalf("instruction %d, %+v, is out of range in %+v", pc, in, p)
		}
	}
	for _, inner := range p.Protos {
		for _, u := range inner.Upvalues {
			if u.InStack && int(u.Index) >= p.Registers || !u.InStack && int(u.Index) >= len(p.Upvalues) {
				t.Fatalf("upvalue %+v is out of range in %+v", u, p)
			}
		}
		verify(t, inner)
	}
}

func inRange(p *code.Proto, pc int) bool {
	in := p.Code[pc]
	a, b, c := int(in.A), int(in.B), int(in.C)
	registers := func(all ...int) bool { return slices.Max(all) < p.Registers }
	operand := func(o int) bool {
		return registers(o) || o >= code.ConstantBase && o-code.ConstantBase < len(p.Constants)
	}
	lands := pc+1+c >= 0 && pc+1+c < len(p.Code)
	branches := pc+2 < len(p.Code) && p.Code[pc+1].Op == code.Jump
	switch in.Op {
	case code.Move, code.LoadNil, code.Unm, code.Not, code.Len:
		return registers(a, b)
	case code.LoadK, code.GetGlobal, code.SetGlobal:
		return registers(a) && c < len(p.Constants)
	case code.GetUpval, code.SetUpval:
		return registers(a) && b < len(p.Upvalues)
	case code.GetTable:
		return registers(a, b) && operand(c)
	case code.Self:
		return registers(a+1, b) && operand(c)
	case code.SetTable, code.Add, code.Sub, code.Mul, code.Div, code.Mod, code.Pow:
		return registers(a) && operand(b) && operand(c)
	case code.Concat:
		return registers(a, c) && b < c
	case code.Jump:
		return lands
	case code.Eq, code.Lt, code.Le:
		return operand(b) && operand(c) && branches
	case code.Test, code.TestSet:
		return registers(a, b) && branches
	case code.Call, code.TailCall:
		return registers(a, a+b-1, a+c-2)
	case code.Return, code.Vararg:
		return registers(a, a+b-2)
	case code.ForLoop, code.ForPrep:
		return registers(a+3) && lands
	case code.TForLoop:
		return registers(a+5, a+2+c) && branches
	case code.SetList:
		return registers(a + b)
	case code.Closure:
		return registers(a) && c < len(p.Protos)
	default:
		return registers(a)
	}
}
