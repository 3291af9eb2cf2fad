package compile

import "github.com/quoitdb/quoit/internal/lua/code"

// jumpList is a set of jumps whose target is not yet known. They are chained
// through their C operands by link, which is pc+1, so that zero ends a chain
// and the zero value is empty. Knowing the tail makes joining take constant time.
type jumpList struct{ head, tail int32 }

func (l jumpList) empty() bool { return l.head == 0 }

// noRegister is the destination of a tested value that nobody wants.
const noRegister = 0xff

func (f *function) join(a, b jumpList) jumpList {
	if a.empty() {
		return b
	}
	if b.empty() {
		return a
	}
	f.Code[a.tail-1].C = b.head
	return jumpList{a.head, b.tail}
}

// each visits the pc of every jump in l. The visitor may set the jump's target.
func (f *function) each(l jumpList, visit func(pc int)) {
	for link := l.head; link != 0; {
		pc := int(link - 1)
		link = f.Code[pc].C
		visit(pc)
	}
}

// jump emits a jump. Jumps that would land on it go straight to its target instead.
func (f *function) jump() jumpList {
	arriving := f.arriving
	f.arriving = jumpList{}
	link := int32(f.emit(code.Jump, 0, 0, 0) + 1)
	return f.join(jumpList{link, link}, arriving)
}

// label marks the next instruction as a jump target, and returns its pc.
func (f *function) label() int {
	f.lastTarget = f.pc()
	return f.pc()
}

func (f *function) aim(pc, target int) {
	distance := target - (pc + 1)
	if distance > MaxJump || distance < -MaxJump {
		f.lex.syntaxError("control structure too long")
	}
	f.Code[pc].C = int32(distance)
}

// landHere sends the jumps to the next instruction emitted.
func (f *function) landHere(l jumpList) {
	f.label()
	f.arriving = f.join(f.arriving, l)
}

// land sends the jumps to target, dropping any values that they carry.
func (f *function) land(l jumpList, target int) { f.landValues(l, noRegister, target, target) }

// landValues sends the jumps that carry a value to withValue, the value in
// register, and the rest to without.
func (f *function) landValues(l jumpList, register, withValue, without int) {
	f.each(l, func(pc int) {
		if f.deliver(pc, register) {
			f.aim(pc, withValue)
		} else {
			f.aim(pc, without)
		}
	})
}

// carriesValue reports whether the jump at pc can bring along the value it tested.
func (f *function) carriesValue(pc int) bool { return pc > 0 && f.Code[pc-1].Op == code.TestSet }

// deliver makes the jump at pc put its value in register, if it carries one.
func (f *function) deliver(pc, register int) bool {
	if !f.carriesValue(pc) {
		return false
	}
	test := &f.Code[pc-1]
	if register == noRegister || register == int(test.B) {
		*test = code.Instruction{Op: code.Test, A: uint8(test.B), C: test.C}
	} else {
		test.A = uint8(register)
	}
	return true
}

func (f *function) allCarryValues(l jumpList) bool {
	all := true
	f.each(l, func(pc int) { all = all && f.carriesValue(pc) })
	return all
}
