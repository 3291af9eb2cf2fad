package dumps

import (
	"context"
	"crypto/tls"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/remote"
)

const (
	maxIdleLinks = 64
	linkIdleLife = 10 * time.Second
	// maxReplyBytes is ample for a status or an error.
	maxReplyBytes = 64 << 10
)

// Links holds MIGRATE's connections: those in use, and an idle one for each recent target.
type Links struct {
	tlsConfig func() *tls.Config
	idleLife  time.Duration

	mu sync.Mutex
	// open is cancelled while there are suspensions.
	open        context.Context //nolint:containedctx // it is the lifetime of the links
	cancel      context.CancelFunc
	suspensions int
	idle        map[string]*link // by address
}

// link is a connection to a target. Only one command uses it at a time.
type link struct {
	*remote.Conn
	addr      string
	tlsConfig *tls.Config
	db        string // that the target has selected, or "" before the first SELECT
	// disown stops Suspend from closing it.
	disown func() bool
	expiry *time.Timer // of its latest idle spell
}

// NewLinks takes the source of the TLS configuration, which returns nil for none.
func NewLinks(tlsConfig func() *tls.Config) *Links {
	ls := &Links{tlsConfig: tlsConfig, idleLife: linkIdleLife, idle: map[string]*link{}}
	ls.open, ls.cancel = context.WithCancel(context.Background())
	return ls
}

// Suspend ends every link, and makes MIGRATE fail at once until each such call has
// had its Resume. A shutdown calls it first, since saving needs the locks that MIGRATE holds.
func (ls *Links) Suspend() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.suspensions++
	ls.cancel()
	for _, l := range ls.idle {
		ls.remove(l).close()
	}
}

// Resume undoes one Suspend.
func (ls *Links) Resume() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.suspensions--; ls.suspensions == 0 {
		ls.open, ls.cancel = context.WithCancel(context.Background())
	}
}

func (ls *Links) idleCount() int {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return len(ls.idle)
}

// take returns a link, which the caller must close or keep.
func (ls *Links) take(addr string, timeout time.Duration) (*link, error) {
	tlsConfig := ls.tlsConfig()
	if l := ls.takeIdle(addr); l != nil {
		if l.tlsConfig == tlsConfig {
			l.SetTimeout(timeout)
			return l, nil
		}
		l.close()
	}
	ls.mu.Lock()
	open := ls.open
	ls.mu.Unlock()
	conn, err := remote.Dial(open, addr, remote.Options{TLS: tlsConfig, Timeout: timeout, MaxReplyBytes: maxReplyBytes})
	if err != nil {
		return nil, err
	}
	return &link{Conn: conn, addr: addr, tlsConfig: tlsConfig, disown: context.AfterFunc(open, conn.Close)}, nil
}

func (ls *Links) takeIdle(addr string) *link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.idle[addr]; l != nil {
		return ls.remove(l)
	}
	return nil
}

// keep stores a link that has no reply due, if there is room.
func (ls *Links) keep(l *link) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.idle[l.addr] != nil || len(ls.idle) == maxIdleLinks || ls.open.Err() != nil {
		l.close()
		return
	}
	ls.idle[l.addr] = l
	l.expiry = time.AfterFunc(ls.idleLife, func() {
		if l := ls.takeIdle(l.addr); l != nil {
			l.close()
		}
	})
}

// remove takes a link out of the idle ones. Its caller holds mu.
func (ls *Links) remove(l *link) *link {
	delete(ls.idle, l.addr)
	l.expiry.Stop()
	return l
}

func (l *link) close() {
	l.disown()
	l.Close()
}
