package lua

// Status is where a coroutine is in its life.
type Status uint8

// The statuses.
const (
	Suspended Status = iota
	Running
	Normal // waiting for a coroutine that it resumed
	Dead
)

// String is the name that coroutine.status gives.
func (s Status) String() string {
	return [...]string{"suspended", "running", "normal", "dead"}[s]
}

// Thread is a coroutine: a stack, with no goroutine.
type Thread struct {
	object
	// saved is its own context while it is suspended, and its resumer's while
	// it is running or normal.
	saved   context
	resumer *Thread
	status  Status
	goDepth int // the State's when resumed; any deeper, and it cannot yield
	yields  int // how many values it has just yielded
}

// yielded is the count of results of a Go function that yields.
const yielded = -1

// NewThread returns a suspended coroutine that will call fn.
func (l *State) NewThread(fn Value) *Thread {
	co := &Thread{saved: newContext(l.globals)}
	l.Charge(threadBytes + cap(co.saved.stack)*valueBytes)
	co.saved.stack, co.saved.top = append(co.saved.stack, fn), 1
	l.initObject(&co.object, TypeThread, co)
	return co
}

// Value returns co as a value. A nil thread gives nil.
func (co *Thread) Value() Value {
	if co == nil {
		return Value{}
	}
	return Value{p: &co.object}
}

// AsThread returns the coroutine that v is, or nil.
func (v Value) AsThread() *Thread {
	if v.p == nil {
		return nil
	}
	co, _ := v.p.body.(*Thread)
	return co
}

// Status returns the status of co.
func (co *Thread) Status() Status { return co.status }

// Thread returns the running coroutine, or nil outside any.
func (l *State) Thread() *Thread { return l.thread }

// Resume pops args values and runs co with them until it yields or returns,
// then pushes the values it gave and returns their count. If co fails or cannot
// be resumed, Resume pushes nothing and returns the error, unless it is that of
// an Abort, which is passed on.
func (l *State) Resume(co *Thread, args int) (results int, err *Error) {
	var values []Value
	switch {
	case co.status != Suspended:
		err = &Error{Value: l.NewString("cannot resume " + co.status.String() + " coroutine")}
	case l.goDepth >= MaxGoDepth:
		err = &Error{Value: l.NewString("C stack overflow")}
	default:
		values, err = l.runThread(co, l.stack[l.top-args:l.top])
	}
	l.top -= args
	if err != nil {
		if err.Aborted {
			panic(err)
		}
		return 0, err
	}
	if !l.HasRoom(len(values) + 1) {
		l.Errorf("too many results to resume")
	}
	l.pushAll(values)
	return len(values), nil
}

func (l *State) pushAll(values []Value) {
	l.reach(l.top + len(values))
	l.top += copy(l.stack[l.top:], values)
}

// runThread switches to co and back. The values it returns are on co's stack.
func (l *State) runThread(co *Thread, args []Value) (values []Value, err *Error) {
	resumer, goDepth := l.thread, l.goDepth
	if resumer != nil {
		resumer.status = Normal
	}
	l.context, co.saved = co.saved, l.context
	l.thread, l.goDepth = co, goDepth+1
	co.resumer, co.status, co.goDepth = resumer, Running, l.goDepth

	err = l.try(func() { l.proceed(args) })

	if err == nil && co.status == Suspended {
		values = l.stack[l.top-co.yields : l.top]
	} else {
		co.status, values = Dead, l.stack[:l.top]
		l.closeUpvalues(0)
		l.context = context{}
	}
	l.context, co.saved = co.saved, l.context
	l.thread, l.goDepth, co.resumer = resumer, goDepth, nil
	if resumer != nil {
		resumer.status = Running
	}
	return values, err
}

// proceed starts the running coroutine, or returns args from its yield.
func (l *State) proceed(args []Value) {
	l.pushAll(args)
	if l.frame.depth == 0 {
		l.start(0, AllResults)
		return
	}
	l.leave(l.top-len(args), len(args))
	if l.frame.depth > 0 {
		l.execute()
	}
}

// Yield suspends the running coroutine, handing its resumer the top count
// values. A Go function ends with "return l.Yield(count)", and its results are
// the arguments of the next Resume.
func (l *State) Yield(count int) int {
	co := l.thread
	if co == nil || l.goDepth != co.goDepth {
		l.runtimeError("attempt to yield across metamethod/C-call boundary")
	}
	co.status, co.yields = Suspended, count
	return yielded
}
