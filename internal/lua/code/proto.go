package code

// MaxRegisters bounds Proto.Registers.
const MaxRegisters = 250

// Proto is a compiled function.
type Proto struct {
	Code      []Instruction // ends with a Return
	Lines     []int32       // the source line of each instruction
	Constants []Constant
	Protos    []*Proto // the functions defined directly inside this one
	Upvalues  []Upvalue
	Locals    []Local // in order of declaration

	Source          string // the chunk's name as given, such as "@user_script"; see ChunkID
	LineDefined     int    // 0 for a main chunk
	LastLineDefined int

	Params    int // named parameters, which arrive in the first registers
	Registers int // the size of a frame, at least 2
	IsVararg  bool
	// NeedsArg marks a vararg function that never says "...". On entry register
	// Params, its implicit local "arg", gets a table of the extra arguments with
	// their count in field "n". In other vararg functions that register is nil,
	// as all registers past the parameters must be on entry.
	NeedsArg bool
}

// Kind is the type of a constant.
type Kind uint8

// The kinds of constant.
const (
	Nil Kind = iota
	Boolean
	Number
	String
)

// Constant is a literal. Only the field that Kind names is set.
type Constant struct {
	Kind    Kind
	Boolean bool
	Number  float64
	String  string
}

// Upvalue says where a new closure finds a variable of an enclosing function.
type Upvalue struct {
	Name    string
	InStack bool // Index is a register of the enclosing function, not one of its upvalues
	Index   uint8
}

// Local is a local variable, in scope while StartPC <= pc < EndPC.
type Local struct {
	Name           string
	StartPC, EndPC int
}
