package compile

import "strconv"

// tokenKind is a byte standing for itself, or one of the constants below.
type tokenKind int

const (
	tokenAnd tokenKind = iota + 256
	tokenBreak
	tokenDo
	tokenElse
	tokenElseif
	tokenEnd
	tokenFalse
	tokenFor
	tokenFunction
	tokenIf
	tokenIn
	tokenLocal
	tokenNil
	tokenNot
	tokenOr
	tokenRepeat
	tokenReturn
	tokenThen
	tokenTrue
	tokenUntil
	tokenWhile
	tokenConcat
	tokenDots
	tokenEq
	tokenGe
	tokenLe
	tokenNe
	tokenNumber
	tokenName
	tokenString
	tokenEOF
)

var spellings = [...]string{
	"and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in",
	"local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while",
	"..", "...", "==", ">=", "<=", "~=", "<number>", "<name>", "<string>", "<eof>",
}

func (k tokenKind) String() string {
	switch {
	case k >= tokenAnd:
		return spellings[k-tokenAnd]
	case k < ' ' || k == 0x7f:
		return "char(" + strconv.Itoa(int(k)) + ")"
	default:
		return string([]byte{byte(k)})
	}
}

type token struct {
	kind   tokenKind
	text   string // a name, a string's value, or a number as written
	number float64
	// A string's delimiters, which error texts show around its value.
	opening, closing []byte
}

// String is the token as an error text quotes it.
func (t token) String() string {
	if t.kind == tokenName || t.kind == tokenNumber || t.kind == tokenString {
		return string(t.opening) + t.text + string(t.closing)
	}
	return t.kind.String()
}
