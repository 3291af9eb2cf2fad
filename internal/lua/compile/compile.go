// Package compile turns Lua 5.1 source into the prototypes of package code.
//
// It works in one pass with no syntax tree, in time and memory linear in the
// source, and recurses no deeper than MaxSyntaxLevels. It allots registers and
// constants as the reference compiler does, because scripts can tell: error
// texts name variables by register, and the limits fall in the same places.
// There is no reader for bytecode, whose first byte is simply a syntax error.
package compile

import "github.com/quoitdb/quoit/internal/lua/code"

// Lua 5.1's limits. All but the first apply to each function separately.
const (
	MaxSyntaxLevels   = 200       // nested blocks and expressions
	MaxLocals         = 200       // in scope at once
	MaxDeclaredLocals = 1<<15 - 1 // in all
	MaxUpvalues       = 60
	MaxConstants      = 1<<18 - 1 // and as many inner functions
	MaxJump           = 1<<17 - 1 // in instructions
)

const (
	// BytesPerSourceByte is the memory that compiling and loading dense source takes.
	BytesPerSourceByte = 64
	// TokensPerPause is how many tokens Compile reads between two calls of pause.
	TokensPerPause = 4096
)

// Error is a syntax error, worded as Lua words it.
type Error string

func (e Error) Error() string { return string(e) }

// Compile compiles source as a main chunk, and keeps no reference to it.
// A chunkName such as "@user_script" makes errors start "user_script:1:".
// Any error is an Error. Unless pause is nil, it is called now and then, and
// may panic to end the work.
func Compile(chunkName string, source []byte, pause func()) (proto *code.Proto, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	p := &parser{lexer: newLexer(chunkName, source), visible: map[string]*variable{}}
	p.pause = pause
	p.openFunction(0)
	p.fn.IsVararg = true
	p.advance()
	p.statements()
	p.require(tokenEOF)
	return p.closeFunction(), nil
}
