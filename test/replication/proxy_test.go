package replication

import (
	"bytes"
	"context"
	"io"
	"math"
	"net"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// proxy is a link that a test can stall, cut and aim elsewhere. Its faults are in
// what the target sends.
type proxy struct {
	addr string

	mu      sync.Mutex
	changed *sync.Cond
	target  string
	// era ends, and every connection with it, when the proxy is aimed.
	era    context.Context
	endEra context.CancelFunc
	// creditBytes is how much more may pass before all connections stall.
	creditBytes int
	// cutter says how much of each piece passes. If that is not all, the connection ends there.
	cutter func(piece []byte) int
}

func newProxy(t *testing.T, target string) *proxy {
	p := &proxy{creditBytes: math.MaxInt, endEra: func() {}}
	p.changed = sync.NewCond(&p.mu)
	p.aim(target)
	p.addr = serve(t, p.relay)
	t.Cleanup(func() { p.aim("") })
	return p
}

// serve has a handler take each connection to a new address, until the test ends.
func serve(t *testing.T, handle func(net.Conn)) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(t.Context(), func() { _ = conn.Close() })()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

func (p *proxy) edit(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// aim ends every connection, and sends later ones to a target, or with "" nowhere.
func (p *proxy) aim(target string) {
	p.edit(func() {
		p.endEra()
		p.target = target
		p.era, p.endEra = context.WithCancel(context.Background())
	})
}

func (p *proxy) stallAfter(sizeBytes int) { p.edit(func() { p.creditBytes = sizeBytes }) }

func (p *proxy) flow() { p.stallAfter(math.MaxInt) }

func (p *proxy) cutBy(cutter func(piece []byte) int) { p.edit(func() { p.cutter = cutter }) }

// cutBefore loses the next piece that has some text, and then aims at a target.
func (p *proxy) cutBefore(text, nextTarget string) {
	p.cutBy(func(piece []byte) int {
		if !bytes.Contains(piece, []byte(text)) {
			return len(piece)
		}
		p.cutter, p.target = nil, nextTarget
		return 0
	})
}

// awaitCut returns once cutBefore has had its effect.
func (p *proxy) awaitCut(t *testing.T) {
	t.Helper()
	client.Eventually(t, "the cut", func() (cut bool) {
		p.edit(func() { cut = p.cutter == nil })
		return cut
	})
}

func (p *proxy) relay(caller net.Conn) {
	p.mu.Lock()
	target, era := p.target, p.era
	p.mu.Unlock()
	if target == "" {
		return
	}
	callee, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	ctx, hangUp := context.WithCancel(era)
	defer hangUp()
	context.AfterFunc(ctx, func() { p.edit(func() { _, _ = caller.Close(), callee.Close() }) })
	go func() {
		defer hangUp()
		_, _ = io.Copy(callee, caller)
	}()
	room := make([]byte, 32<<10)
	for goesOn := true; goesOn; {
		n, err := callee.Read(room)
		goesOn = p.pass(ctx, caller, room[:n]) && err == nil
	}
}

// pass sends on what it may of a piece, and reports whether that was all.
func (p *proxy) pass(ctx context.Context, to net.Conn, piece []byte) bool {
	p.mu.Lock()
	whole := len(piece)
	if p.cutter != nil && whole > 0 {
		piece = piece[:p.cutter(piece)]
	}
	p.mu.Unlock()
	for rest := piece; len(rest) > 0; {
		n := p.takeCredit(ctx, len(rest))
		if _, err := to.Write(rest[:n]); err != nil || ctx.Err() != nil {
			return false
		}
		rest = rest[n:]
	}
	return len(piece) == whole
}

func (p *proxy) takeCredit(ctx context.Context, wantedBytes int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.creditBytes == 0 && ctx.Err() == nil {
		p.changed.Wait()
	}
	if ctx.Err() != nil {
		return 0
	}
	n := min(wantedBytes, p.creditBytes)
	p.creditBytes -= n
	return n
}
