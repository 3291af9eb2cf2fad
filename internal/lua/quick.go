package lua

// runQuick runs instructions for as long as each is a common case, and returns
// the first that is not, with the frame's pc past it and nothing of it done. It
// returns nil instead when the hook is due.
//
// It is one long function, and everything it calls is inlined, on purpose: a
// single real call would make Go keep the loop's variables in memory rather
// than in the processor's registers.
func (l *State) runQuick() *instruction {
	var (
		in         *instruction
		t          *Table
		key, value *Value
	)
	f := l.frame
newFrame:
	r := l.window(f)
	for in = &f.fn.proto.code[f.pc]; ; in = in.next {
	dispatch:
		switch in.op {
		case opMove:
			r[in.a].set(&r[in.b])
			continue
		case opLoad:
			r[in.a] = in.k
			continue
		case opGetUpval:
			r[in.a] = *f.fn.upvalues[in.b].value
			continue
		case opSetUpval:
			*f.fn.upvalues[in.b].value = r[in.a]
			continue

		case opGetGlobal:
			t, key = f.fn.env, &in.k
			goto getField
		case opGetField:
			t, key = r[in.b].AsTable(), &in.k
			goto getField
		case opSelf:
			if t, key = r[in.b].AsTable(), &in.k; t != nil {
				r[in.a+1] = r[in.b]
				goto getField
			}
		case opGetItem:
			t, key = r[in.b].AsTable(), &in.k
			goto getItem
		case opGetTable:
			if t, key = r[in.b].AsTable(), &r[in.c]; key.isNumber() {
				goto getItem
			}
			if key.isHashedString() {
				goto getField
			}
		case opSetRR:
			key, value = &r[in.b], &r[in.c]
			goto set
		case opSetRK:
			key, value = &r[in.b], &in.k
			goto set
		case opSetKR:
			key, value = &in.k, &r[in.c]
			goto set
		case opSetKK:
			key, value = &in.k, &f.fn.proto.constants[in.c]
			goto set

		case opAddRR:
			if b, c := &r[in.b], &r[in.c]; b.isNumber() && c.isNumber() {
				r[in.a].setNumber(b.n + c.n)
				continue
			}
		case opAddRK:
			if b := &r[in.b]; b.isNumber() {
				r[in.a].setNumber(b.n + in.k.n)
				continue
			}
		case opSubRR:
			if b, c := &r[in.b], &r[in.c]; b.isNumber() && c.isNumber() {
				r[in.a].setNumber(b.n - c.n)
				continue
			}
		case opSubRK:
			if b := &r[in.b]; b.isNumber() {
				r[in.a].setNumber(b.n - in.k.n)
				continue
			}
		case opSubKR:
			if b := &r[in.b]; b.isNumber() {
				r[in.a].setNumber(in.k.n - b.n)
				continue
			}
		case opMulRR:
			if b, c := &r[in.b], &r[in.c]; b.isNumber() && c.isNumber() {
				r[in.a].setNumber(b.n * c.n)
				continue
			}
		case opMulRK:
			if b := &r[in.b]; b.isNumber() {
				r[in.a].setNumber(b.n * in.k.n)
				continue
			}
		case opDivRR:
			if b, c := &r[in.b], &r[in.c]; b.isNumber() && c.isNumber() {
				r[in.a].setNumber(b.n / c.n)
				continue
			}
		case opDivRK:
			if b := &r[in.b]; b.isNumber() {
				r[in.a].setNumber(b.n / in.k.n)
				continue
			}
		case opDivKR:
			if b := &r[in.b]; b.isNumber() {
				r[in.a].setNumber(in.k.n / b.n)
				continue
			}
		case opModRR:
			if b, c := &r[in.b], &r[in.c]; b.isNumber() && c.isNumber() {
				if n, ok := quickModulo(b.n, c.n); ok {
					r[in.a].setNumber(n)
					continue
				}
			}
		case opModRK:
			if b := &r[in.b]; b.isNumber() {
				if n, ok := quickModulo(b.n, in.k.n); ok {
					r[in.a].setNumber(n)
					continue
				}
			}
		case opUnm:
			if b := &r[in.b]; b.isNumber() {
				r[in.a].setNumber(-b.n)
				continue
			}
		case opNot:
			r[in.a] = Bool(!r[in.b].Truthy())
			continue
		case opLen:
			if t = r[in.b].AsTable(); t != nil {
				if n := t.arrayBorder(); n < len(t.array) || len(t.nodes) == 0 {
					r[in.a] = Int(n)
					continue
				}
			} else if b := &r[in.b]; b.isString() {
				r[in.a] = Int(len(b.p.text))
				continue
			}

		case opJump:
			continue
		case opLoop:
			goto loop
		case opEqRR:
			value = &r[in.c]
			goto equal
		case opEqRK:
			value = &in.k
			goto equal
		case opLtRR:
			if b, c := &r[in.b], &r[in.c]; b.isNumber() && c.isNumber() {
				in = in.branch(b.n < c.n, in.a)
				goto dispatch
			}
		case opLtRK:
			if b := &r[in.b]; b.isNumber() {
				in = in.branch(b.n < in.k.n, in.a)
				goto dispatch
			}
		case opLtKR:
			if b := &r[in.b]; b.isNumber() {
				in = in.branch(in.k.n < b.n, in.a)
				goto dispatch
			}
		case opLeRR:
			if b, c := &r[in.b], &r[in.c]; b.isNumber() && c.isNumber() {
				in = in.branch(b.n <= c.n, in.a)
				goto dispatch
			}
		case opLeRK:
			if b := &r[in.b]; b.isNumber() {
				in = in.branch(b.n <= in.k.n, in.a)
				goto dispatch
			}
		case opLeKR:
			if b := &r[in.b]; b.isNumber() {
				in = in.branch(in.k.n <= b.n, in.a)
				goto dispatch
			}
		case opTest:
			in = in.branch(r[in.a].Truthy(), in.c)
			goto dispatch
		case opTestSet:
			if r[in.b].Truthy() == (in.c != 0) {
				r[in.a] = r[in.b]
				in = in.jump
				goto dispatch
			}
			continue

		case opCall:
			fn, callee := r[in.a].AsFunction(), f.callee
			if fn == nil || fn.proto == nil || callee == nil {
				break
			}
			p, base := fn.proto, f.base+int(in.a)+1
			if l.budget -= len(p.code); l.budget < 0 || p.source.IsVararg || base+p.registers > len(l.stack) {
				break
			}
			for i := base + min(int(in.b), p.params); i < base+p.registers; i++ {
				l.stack[i].p = nil
			}
			callee.begin(fn, base-1, base, int(in.x))
			f.pc, f, l.frame = int(in.pc)+1, callee, callee
			goto newFrame
		case opReturn0:
			if f.want == 0 && l.returnsPlainly(f) {
				f = f.caller
				l.frame = f
				goto newFrame
			}
		case opReturn1:
			if f.want <= 1 && l.returnsPlainly(f) {
				l.stack[f.slot], l.top = r[in.a], f.slot+1
				f = f.caller
				l.frame = f
				goto newFrame
			}

		case opForPrep:
			if a := in.a; r[a].isNumber() && r[a+1].isNumber() && r[a+2].isNumber() {
				r[a].n -= r[a+2].n
				continue
			}
		case opForLoop:
			a := in.a
			limit, step := r[a+1].n, r[a+2].n
			if i := r[a].n + step; step > 0 && i <= limit || !(step > 0) && limit <= i {
				r[a].n = i
				r[a+3].setNumber(i)
				goto loop
			}
			continue
		case opForEach:
			a := in.a
			if t = r[a+1].AsTable(); t != nil && r[a+2].isNumber() && (r[a].p == l.ipairs.p || r[a].p == l.next.p) {
				i := int(r[a+2].n)
				if float64(i) == r[a+2].n && i > 0 && i < len(t.array) && !t.array[i].IsNil() {
					r[a+2].n++
					r[a+3].setNumber(r[a+2].n)
					r[a+4].set(&t.array[i])
					goto loop
				}
			}
		}
		break

	loop:
		l.budget += int(in.x)
		if in = in.jump; l.budget >= 0 {
			goto dispatch
		}
		f.pc = int(in.pc)
		return nil

	equal:
		if b := &r[in.b]; b.p == value.p {
			in = in.branch(!b.isNumber() || b.n == value.n, in.a)
		} else if plainlyDiffer(b.p, value.p) {
			in = in.branch(false, in.a)
		} else {
			break
		}
		goto dispatch

	getItem:
		if t != nil {
			if i, ok := t.arrayIndex(key.n); ok && (!t.array[i].IsNil() || t.meta == nil) {
				r[in.a].set(&t.array[i])
				continue
			}
		}
		break

	getField:
		if t == nil {
			break
		}
		if n := t.firstWithHash(key.p.hash); n == nil {
			if t.meta == nil {
				r[in.a] = Value{}
				continue
			}
		} else if n.holds(key.p) && !n.value.IsNil() {
			r[in.a].set(&n.value)
			continue
		}
		break

	set:
		if t = r[in.a].AsTable(); t == nil || t.readOnly {
			break
		}
		if key.isNumber() {
			if i, ok := t.arrayIndex(key.n); ok && (t.meta == nil || !t.array[i].IsNil()) {
				t.array[i].set(value)
				continue
			}
		} else if key.isHashedString() && len(t.nodes) > 0 {
			if n := t.firstWithHash(key.p.hash); n != nil {
				if n.holds(key.p) && (t.meta == nil || !n.value.IsNil()) {
					n.value.set(value)
					continue
				}
			} else if n = &t.nodes[int(key.p.hash)&(len(t.nodes)-1)]; t.meta == nil && n.value.IsNil() {
				n.key, n.hash, n.value = *key, key.p.hash, *value
				continue
			}
		}
		break
	}
	f.pc = int(in.pc) + 1
	return in
}

// window returns the registers of f, until the stack next moves.
func (c *context) window(f *frame) *window {
	return (*window)(c.stack[f.base : f.base+windowSize])
}

// returnsPlainly reports whether f returns to Lua and has no upvalue to close.
func (c *context) returnsPlainly(f *frame) bool {
	return !f.fromGo && (c.open == nil || c.open.index < f.base)
}

// branch returns where a test with this outcome leads.
func (in *instruction) branch(outcome bool, wanted uint8) *instruction {
	if outcome == (wanted != 0) {
		return in.jump
	}
	return in.next
}

// setNumber and set write the pointer only if it changes, which spares the
// collector's write barrier.
func (v *Value) setNumber(n float64) {
	if v.n = n; v.p != &numberTag {
		v.p = &numberTag
	}
}

func (v *Value) set(from *Value) {
	if v.n = from.n; v.p != from.p {
		v.p = from.p
	}
}

// plainlyDiffer reports whether two objects at different addresses are unequal
// without a look at their bytes or metatables.
func plainlyDiffer(a, b *object) bool {
	return a == nil || b == nil || a.kind != b.kind || a.kind == TypeBoolean || len(a.text) != len(b.text)
}

// quickModulo is modulo without math.Floor, which is a call on some processors.
func quickModulo(a, b float64) (float64, bool) {
	quotient := a / b
	return a - float64(float64(int64(quotient))*b), quotient > 0 && quotient < 1<<62
}

func (v *Value) isHashedString() bool { return v.p != nil && v.p.hashed }

// firstWithHash returns the first node on a string's chain that has its hash.
func (t *Table) firstWithHash(hash uint32) *node {
	for i := int(hash) & (len(t.nodes) - 1); uint(i) < uint(len(t.nodes)); {
		n := &t.nodes[i]
		if n.hash == hash {
			return n
		}
		i = int(n.next) - 1
	}
	return nil
}

// holds reports whether n's key is the string s, if that is quick to tell.
func (n *node) holds(s *object) bool {
	if n.key.p == s {
		return true
	}
	if n.key.p == nil || len(n.key.p.text) != len(s.text) || uint(len(s.text)-1) >= shortStringBytes {
		return false
	}
	for i := range len(s.text) {
		if n.key.p.text[i] != s.text[i] {
			return false
		}
	}
	return true
}
