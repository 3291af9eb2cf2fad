package monitoring

import (
	"fmt"
	"strings"
	"sync"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/spec"
)

// monitors is the clients that are sent every command.
type monitors struct {
	redactor
	hooks *command.Hooks
	clock *clock.Clock
	tap   command.Tap

	mu        sync.RWMutex
	audience  push.Audience
	listeners map[*command.Client]*push.Listener
}

func registerMonitor(t *command.Table, clk *clock.Clock, hide redactor) {
	m := &monitors{redactor: hide, hooks: &t.Hooks, clock: clk, listeners: map[*command.Client]*push.Listener{}}
	m.tap.Ran, m.tap.ScriptStarts = m.feed, func(c *command.Call) { m.show(c, c.Args) }
	t.Add(&spec.Monitor, m.join)
	t.Reset = append(t.Reset, m.leave)
}

func (m *monitors) join(c *command.Call) error {
	if c.InMulti {
		return command.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	if c.Client.Monitor {
		return nil // Redis does not answer either
	}
	listener := &push.Listener{Address: c.Client.Address}
	m.mu.Lock()
	defer m.mu.Unlock()
	c.Client.Monitor, m.listeners[c.Client] = true, listener
	m.audience.Add(listener)
	m.hooks.SetTap(&m.tap, true)
	c.Reply.OK()
	return nil
}

func (m *monitors) leave(client *command.Client) {
	if !client.Monitor {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	client.Monitor = false
	m.audience.Remove(m.listeners[client])
	delete(m.listeners, client)
	m.hooks.SetTap(&m.tap, m.audience.Len() > 0)
}

// feed shows a command once: one that blocks is shown when it first runs.
func (m *monitors) feed(c *command.Call, cmd *command.Command, args [][]byte) {
	if cmd.Spec.Flags&(spec.Admin|spec.SkipMonitor) == 0 && c.Ready == nil {
		m.show(c, m.redact(cmd, args))
	}
}

func (m *monitors) show(c *command.Call, args [][]byte) {
	from, micros := c.Client.Addr, m.clock.Now().UnixMicro()
	if c.InScript {
		from = "lua"
	} else if c.Client.Unix {
		from = "unix:" + strings.TrimSuffix(from, ":0")
	}
	line := fmt.Appendf(nil, "+%d.%06d [%d %s]", micros/1e6, micros%1e6, c.Client.DB, from)
	for _, arg := range args {
		line = appendQuoted(append(line, ' '), arg)
	}
	m.mu.RLock()
	w := c.Outbox.To(&m.audience)
	m.mu.RUnlock()
	w.Raw(append(line, '\r', '\n'))
}

// appendQuoted writes an argument as redis-cli would read it.
func appendQuoted(dst, arg []byte) []byte {
	const special, spelled, digits = "\\\"\n\r\t\a\b", `\"nrtab`, "0123456789abcdef"
	dst = append(dst, '"')
	for _, b := range arg {
		switch at := strings.IndexByte(special, b); {
		case at >= 0:
			dst = append(dst, '\\', spelled[at])
		case b < ' ' || b > '~':
			dst = append(dst, '\\', 'x', digits[b>>4], digits[b&15])
		default:
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}
