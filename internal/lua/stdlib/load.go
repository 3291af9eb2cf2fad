package stdlib

import (
	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/compile"
)

// compiledBytesPerByte is how much memory must be free for each byte of source that is compiled.
const compiledBytesPerByte = 32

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
	l.CheckMemory(len(source) * compiledBytesPerByte)
	l.Work(len(source))
	proto, err := compile.Compile(cString(name), source)
	if err != nil {
		return returnPair(l, lua.Nil(), l.NewString(err.Error()))
	}
	return l.Return(l.Load(proto))
}
