package world

import "time"

// Host is a machine, which runs one process at a time.
type Host struct {
	*World
	Name string

	index     int
	deafUntil []time.Duration // by the sender's index
	process   *Process
	// Its clock read `read` at the true time `readAt`, and has since run at `rate`.
	read, readAt time.Duration
	rate         float64
}

// NewHost adds a machine with a true clock.
func (w *World) NewHost(name string) *Host {
	h := &Host{World: w, Name: name, index: len(w.hosts), read: w.Between(time.Second, time.Hour), readAt: w.now, rate: 1}
	w.hosts = append(w.hosts, h)
	return h
}

// Clock is the time since the host booted, as it counts it.
func (h *Host) Clock() time.Duration {
	return h.read + time.Duration(float64(h.now-h.readAt)*h.rate)
}

// Drift makes its clock run at some multiple of the true rate.
func (h *Host) Drift(rate float64) { h.read, h.readAt, h.rate = h.Clock(), h.now, rate }

// Logf adds a line to the trace, in the host's name.
func (h *Host) Logf(format string, args ...any) { h.Tracef(h.Name, format, args...) }

// Process is one run of a program.
type Process struct {
	*Host
	ended   bool
	threads []*Thread
	conns   []*Conn
}

// Start begins a process. The last must have ended.
func (h *Host) Start() *Process {
	h.process = &Process{Host: h}
	return h.process
}

// Kill ends the process. Its peers see their connections close.
func (p *Process) Kill() { p.end(0) }

// CutPower ends the process and resets the clock. Its peers are slow to notice.
func (p *Process) CutPower() {
	p.end(p.Between(time.Second, 3*time.Second))
	p.read, p.readAt = p.Between(0, time.Second), p.now
}

func (p *Process) end(unnoticed time.Duration) {
	p.ended = true
	for _, c := range p.conns {
		p.After(unnoticed, c.Close)
	}
}

// Ended reports whether it has been killed or has lost power.
func (p *Process) Ended() bool { return p.ended }

// Pause stops all of its threads for a while. Its clock goes on.
func (p *Process) Pause(span time.Duration) {
	for _, t := range p.threads {
		t.Stall(span)
	}
}

// Thread does one thing at a time, and may stall while the rest of its process goes on.
type Thread struct {
	*Process
	stalledUntil time.Duration
	backlog      []func()
}

// NewThread adds one to the process.
func (p *Process) NewThread() *Thread {
	t := &Thread{Process: p}
	p.threads = append(p.threads, t)
	return t
}

// Later does something after a span of the host's own time, unless the process ends first.
func (t *Thread) Later(delay time.Duration, do func()) {
	t.schedule(time.Duration(float64(delay)/t.rate), t, do)
}

// Every is a ticker that drops the ticks of a stall, as Go's does.
func (t *Thread) Every(interval time.Duration, do func()) {
	var tick func()
	tick = func() {
		t.Later(interval, tick)
		do()
	}
	t.Later(t.Between(0, interval), tick)
}

// Stall makes all that comes for the thread wait a while, in order.
func (t *Thread) Stall(span time.Duration) {
	t.stalledUntil = max(t.stalledUntil, t.now+span)
	t.After(span, t.resume)
}

// Interrupt stalls the thread in the middle of something. The rest of that comes first afterwards.
func (t *Thread) Interrupt(span time.Duration, rest func()) {
	t.Stall(span)
	t.backlog = append([]func(){rest}, t.backlog...)
}

func (t *Thread) run(do func()) {
	switch {
	case t.ended:
	case t.now < t.stalledUntil || len(t.backlog) > 0:
		t.backlog = append(t.backlog, do)
	default:
		do()
	}
}

func (t *Thread) resume() {
	for len(t.backlog) > 0 && t.now >= t.stalledUntil && !t.ended {
		do := t.backlog[0]
		t.backlog = t.backlog[1:]
		do()
	}
}
