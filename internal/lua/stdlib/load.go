package stdlib

import (
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/compile"
)

// instructionsPerToken is what compiling a token counts as towards the hook.
const instructionsPerToken = 8

func (lib *library) loadString(l *lua.State) int {
	source := l.CheckString(1)
	name, start := l.OptString(2, source), lib.text.mark()
	defer lib.text.release(start)
	lib.text.add(source)
	return returnCompiled(l, name, lib.text.bytes[start:])
}

// load calls its first argument for the pieces of the source, until one is nil or empty.
func (lib *library) load(l *lua.State) int {
	name, reader := l.OptString(2, "=(load)"), l.CheckType(1, lua.TypeFunction)
	start := lib.text.mark()
	defer lib.text.release(start)
	for {
		l.Push(reader)
		if err := l.PCall(0, 1, lua.Nil()); err != nil {
			return returnPair(l, lua.Nil(), err.Value)
		}
		piece, before := l.Pop(), lib.text.mark()
		if !piece.IsNil() && !lib.text.addValue(piece) {
			return returnPair(l, lua.Nil(), l.NewString(l.Where(1)+"reader function must return a string"))
		}
		if lib.text.mark() == before {
			return returnCompiled(l, name, lib.text.bytes[start:])
		}
	}
}

func returnCompiled(l *lua.State, name string, source []byte) int {
	l.CheckMemory(len(source) * compile.BytesPerSourceByte)
	l.Work(len(source) + len(name)/bytesPerInstruction)
	if cut := cString(name); len(cut) < len(name) {
		name = strings.Clone(cut) // or the rest would stay alive uncounted
	}
	proto, err := compile.Compile(name, source, func() { l.Work(compile.TokensPerPause * instructionsPerToken) })
	if err != nil {
		return returnPair(l, lua.Nil(), l.NewString(err.Error()))
	}
	return l.Return(l.Load(proto))
}
