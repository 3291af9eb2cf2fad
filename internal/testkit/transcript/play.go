package transcript

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// target is the server that a script is played on.
type target struct {
	addr    string
	control *client.Conn
	advance func(time.Duration)
	journal func() ([]byte, error)
}

// outcome is what a step gave, spelled as in the file.
type outcome struct {
	reply   string
	journal []string
}

// player holds one run's connections.
type player struct {
	target
	protocol int
	conns    map[string]*client.Conn
	blocked  map[string]bool // Connections that sent a [blocks] command and have not read since.
	tail     *journalTail
}

// play runs the steps, handing each outcome to observe.
func (s *script) play(on target, protocol int, observe func(*step, outcome)) error {
	p := &player{
		target:   on,
		protocol: protocol,
		conns:    map[string]*client.Conn{},
		blocked:  map[string]bool{},
		tail:     newJournalTail(s, on.journal),
	}
	defer func() {
		for _, conn := range p.conns {
			conn.Close()
		}
	}()
	for _, st := range s.steps {
		got, err := p.observe(st)
		if err != nil {
			return fmt.Errorf("%s:%d: %s: %w", s.path, st.line, st.source, err)
		}
		observe(st, got)
	}
	return nil
}

func (p *player) observe(st *step) (got outcome, err error) {
	pinned := st.journal != nil
	if pinned {
		if _, err = p.tail.next(); err != nil {
			return got, err
		}
	}
	if got.reply, err = p.perform(st); err == nil && pinned {
		got.journal, err = p.tail.next()
	}
	return got, err
}

func (p *player) perform(st *step) (reply string, err error) {
	if st.action == actionWait {
		p.advance(st.pause)
		return "", nil
	}
	conn, err := p.connection(st.conn)
	if err != nil {
		return "", err
	}
	if len(st.args) > 0 {
		if err := conn.Send(st.args...); err != nil {
			return "", err
		}
	}
	switch st.action {
	case actionCall, actionRead:
		delete(p.blocked, st.conn)
		v, err := conn.Read()
		if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
			return "(closed)", nil
		}
		return st.rule.Render(v), err
	case actionBlock:
		p.blocked[st.conn] = true
		return "", client.Poll("the client to block", p.allBlocked)
	case actionClose:
		return "", p.hangUp(st.conn)
	default:
		return "", nil
	}
}

func (p *player) connection(name string) (*client.Conn, error) {
	if conn := p.conns[name]; conn != nil {
		return conn, nil
	}
	conn, err := client.Dial(p.addr)
	if err != nil {
		return nil, err
	}
	p.conns[name] = conn
	// RESP2 is greeted too, so that the server has surely accepted the connection.
	hello, err := conn.Do("HELLO", strconv.Itoa(p.protocol))
	if err == nil && hello.IsError() && !strings.HasPrefix(hello.Text, "NOAUTH") {
		err = fmt.Errorf("HELLO answers %s", hello)
	}
	return conn, err
}

// allBlocked reports whether every blocking command has blocked or been answered.
func (p *player) allBlocked() (bool, error) {
	var unanswered int64
	for name := range p.blocked {
		if !p.conns[name].Readable() {
			unanswered++
		}
	}
	count, err := p.control.InfoInt("clients", "blocked_clients")
	return count >= unanswered, err
}

func (p *player) hangUp(name string) error {
	conn := p.conns[name]
	delete(p.conns, name)
	delete(p.blocked, name)
	return conn.HangUp()
}
