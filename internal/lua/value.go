package lua

// Type is one of Lua's types.
type Type uint8

// The types.
const (
	TypeNil Type = iota
	TypeBoolean
	TypeNumber
	TypeString
	TypeTable
	TypeFunction
	TypeUserdata
	TypeThread
	typeCount
)

// String is the name that Lua's type function gives.
func (t Type) String() string {
	return [...]string{"nil", "boolean", "number", "string", "table", "function", "userdata", "thread"}[t]
}

// Value is any Lua value, in two words. The zero Value is nil. Compare values
// with [RawEqual], since equal strings need not be the same object.
//
//	nil      | nil        | unused |
//	number   | &numberTag | value  |
//	boolean  | &trueTag or &falseTag
//	others   | the object | unused |
type Value struct {
	p *object
	n float64
}

// object is a string, or the head of a table, function, userdata or thread.
type object struct {
	text string
	body any    // the *Table, *Function, *userdata or *Thread that this heads
	hash uint32 // a string's hash once hashed is set; for others, a serial number
	mark uint16 // the last census that counted this
	kind Type

	hashed bool
}

// Only the addresses of these matter; they are never written.
var (
	numberTag = object{kind: TypeNumber}
	falseTag  = object{kind: TypeBoolean, hash: 0}
	trueTag   = object{kind: TypeBoolean, hash: 1}
	nullTag   = object{kind: TypeUserdata}
)

// Nil returns nil, the zero Value.
func Nil() Value { return Value{} }

// Null returns the userdata that stands for a null pointer, as cjson.null does.
func Null() Value { return Value{p: &nullTag} }

// Number returns n as a value.
func Number(n float64) Value { return Value{&numberTag, n} }

// Int returns n as a number.
func Int(n int) Value { return Number(float64(n)) }

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return Value{p: &trueTag}
	}
	return Value{p: &falseTag}
}

// Type returns the type of v.
func (v Value) Type() Type {
	if v.p == nil {
		return TypeNil
	}
	return v.p.kind
}

// IsNil reports whether v is nil.
func (v Value) IsNil() bool { return v.p == nil }

// IsNull reports whether v is [Null].
func (v Value) IsNull() bool { return v.p == &nullTag }

// Truthy reports whether v is neither nil nor false.
func (v Value) Truthy() bool { return v.p != nil && v.p != &falseTag }

func (v Value) isNumber() bool { return v.p == &numberTag }
func (v Value) isString() bool { return v.p != nil && v.p.kind == TypeString }

// AsNumber returns the number that v is. It converts nothing; see ToNumber.
func (v Value) AsNumber() (float64, bool) { return v.n, v.isNumber() }

// AsString returns the string that v is. It converts nothing; see ToString.
func (v Value) AsString() (string, bool) {
	if v.isString() {
		return v.p.text, true
	}
	return "", false
}

// AsTable returns the table that v is, or nil.
func (v Value) AsTable() *Table {
	if v.p == nil {
		return nil
	}
	t, _ := v.p.body.(*Table)
	return t
}

// AsFunction returns the function that v is, or nil.
func (v Value) AsFunction() *Function {
	if v.p == nil {
		return nil
	}
	f, _ := v.p.body.(*Function)
	return f
}

// ToNumber returns v if it is a number, or the number that a string spells.
func (v Value) ToNumber() (float64, bool) {
	if v.isString() {
		return ParseNumber(v.p.text)
	}
	return v.AsNumber()
}

// ToString returns v if it is a string, or the text of a number.
func (v Value) ToString() (string, bool) {
	if v.isNumber() {
		var buffer [maxNumberBytes]byte
		return string(AppendNumber(buffer[:0], v.n)), true
	}
	return v.AsString()
}

// Address stands for the address that tostring shows for a table, function,
// userdata or thread. It is a serial number, and 0 for [Null].
func (v Value) Address() uint64 {
	if v.Type() < TypeTable {
		return 0
	}
	return uint64(v.p.hash) << 4
}

// RawEqual reports whether a and b are equal without asking a metamethod.
func RawEqual(a, b Value) bool {
	if a.p == b.p {
		return a.p != &numberTag || a.n == b.n
	}
	return a.isString() && b.isString() && a.p.text == b.p.text
}

type userdata struct {
	object
	meta *Table
}

// NewUserdata returns an empty userdata that can have a metatable.
func (l *State) NewUserdata() Value {
	l.Charge(objectBytes)
	u := &userdata{}
	l.initObject(&u.object, TypeUserdata, u)
	return Value{p: &u.object}
}

func (l *State) initObject(o *object, kind Type, body any) {
	l.serial++
	o.kind, o.body, o.hash = kind, body, l.serial
}
