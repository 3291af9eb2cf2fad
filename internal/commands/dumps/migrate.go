package dumps

import (
	"math"
	"net"
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	errKeyAndKeys command.Error = "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string"

	defaultTimeout = time.Second
)

// migration is MIGRATE's arguments.
type migration struct {
	// addr is empty if the host and port can name no server.
	addr, db      string
	port          int
	timeout       time.Duration
	copy, replace bool
	login         [][]byte // AUTH's arguments, if any
	keys          [][]byte
}

func parseMigration(args [][]byte) (m migration, err error) {
	m.keys = args[3:4]
	if err := m.parseOptions(args[6:]); err != nil {
		return m, err
	}
	timeoutMs, err := command.Int(args[5])
	if err != nil {
		return m, err
	}
	if _, err := command.Int(args[4]); err != nil {
		return m, err
	}
	m.db, m.timeout = string(args[4]), defaultTimeout
	if timeoutMs > 0 {
		m.timeout = time.Duration(min(timeoutMs, math.MaxInt32)) * time.Millisecond
	}
	// Package net would take an empty host for this one, and a word for a service.
	host, port := string(args[1]), string(args[2])
	if n, err := strconv.ParseUint(port, 10, 16); err == nil && host != "" {
		m.addr, m.port = net.JoinHostPort(host, port), int(n)
	}
	return m, nil
}

func (m *migration) parseOptions(args [][]byte) error {
	for ; len(args) > 0; args = args[1:] {
		switch {
		case command.Is(args[0], "copy"):
			m.copy = true
		case command.Is(args[0], "replace"):
			m.replace = true
		case command.Is(args[0], "auth") && len(args) > 1:
			m.login, args = args[1:2], args[1:]
		case command.Is(args[0], "auth2") && len(args) > 2:
			m.login, args = args[1:3], args[2:]
		case !command.Is(args[0], "keys"):
			return command.ErrSyntax
		case len(m.keys[0]) > 0:
			return errKeyAndKeys
		default:
			m.keys = args[1:]
			return nil
		}
	}
	return nil
}

func (f family) migrate(c *command.Call) error {
	m, err := parseMigration(c.Args)
	if err != nil {
		return err
	}
	t := transfer{family: f, migration: m, nowMs: c.Tx.NowMs(), restore: "RESTORE"}
	if c.Clustered {
		t.restore = "RESTORE-ASKING"
	}
	for _, key := range m.keys {
		c.Tx.Step()
		if e, _ := c.Tx.Read(key, store.Any); e.Exists() { // no key has the wrong kind for Any
			t.unanswered = append(t.unanswered, e)
		}
	}
	if len(t.unanswered) == 0 {
		c.Reply.Status("NOKEY")
		return nil
	}
	id := slot.Of(t.unanswered[0].Name())
	if f.fence != nil && !m.copy {
		t.stamp = f.fence.Stamp(id, m.port)
	}
	c.Tx.RunLong()
	if err = t.run(); t.cutShort && t.stamp != "" {
		f.fence.CutShort(id)
	}
	if !m.copy {
		deleteKeys(c, t.accepted)
	}
	if err == nil {
		c.Reply.OK()
	}
	return err
}

// deleteKeys opens each key afresh, since one may be named twice.
func deleteKeys(c *command.Call, keys [][]byte) {
	del := [][]byte{[]byte("DEL")}
	for _, key := range keys {
		if e := c.Tx.Overwrite(key, store.EventDel); e.Exists() {
			e.Delete()
			del = append(del, key)
		}
	}
	if len(del) > 1 {
		c.Rewrite(del...)
	}
}
