package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/resp"
)

const (
	// A client with the short timeout turns to a new primary while the old one is still silent.
	// One with the long timeout hears what the old one says in the end.
	shortTimeout, longTimeout = 300 * time.Millisecond, 10 * time.Second

	pauseAfterSuccess, pauseAfterFailure = 3 * time.Millisecond, 25 * time.Millisecond
)

// habit is how a client behaves.
type habit struct {
	// home, unless empty, is the only server that it asks, whatever it is told.
	home         string
	timeout      time.Duration
	writePercent int
}

func habits(servers []string) []habit {
	all := slices.Repeat([]habit{{"", shortTimeout, 70}, {"", shortTimeout, 70}, {"", longTimeout, 70}}, 3)
	for _, server := range servers {
		// The impatient reader leaves reads with a stopped server that are newer than its successor's writes.
		all = append(all, habit{server, shortTimeout, 0}, habit{server, longTimeout, 0}, habit{server, longTimeout, 80})
	}
	return all
}

// user is one client.
type user struct {
	*Workload
	habit
	id     int
	random *rand.Rand
	conns  map[string]*remote.Conn
	// servedBy is where each lane is thought to be, or "".
	servedBy [Lanes]string
}

func (w *Workload) newUser(id int, h habit) *user {
	return &user{Workload: w, habit: h, id: id, random: rand.New(rand.NewPCG(w.options.Seed, uint64(id))), conns: map[string]*remote.Conn{}}
}

func (u *user) hangUp() {
	for _, conn := range u.conns {
		conn.Close()
	}
}

func (u *user) work(ctx context.Context) {
	defer u.hangUp()
	for count := 0; ctx.Err() == nil; count++ {
		o := drawRead(u.random)
		if u.random.IntN(100) < u.writePercent {
			o = drawWrite(u.random, fmt.Sprintf("%d.%d,", u.id, count))
		}
		c := u.chooseCell(u.chooseLane(), u.random, o.writes())
		isDone := u.perform(ctx, c, o)
		if o.writes() {
			u.release(c)
		}
		if isDone {
			time.Sleep(pauseAfterSuccess)
		} else {
			time.Sleep(pauseAfterFailure)
		}
	}
}

// chooseLane has a client that stays at home favour the lanes that it has been served there.
func (u *user) chooseLane() int {
	const tries = 6
	if u.random.IntN(4) == 0 {
		return int(u.focus.Load())
	}
	at := u.random.IntN(Lanes)
	for i := 0; u.home != "" && u.servedBy[at] == "" && i < tries; i++ {
		at = u.random.IntN(Lanes)
	}
	return at
}

// perform reports whether an op was done. It follows one redirection of each kind.
func (u *user) perform(ctx context.Context, c *cell, o op) bool {
	servers, known := u.options.Servers, &u.servedBy[c.lane]
	if o.server = u.home; o.server == "" {
		o.server = *known
	}
	if o.server == "" {
		o.server = servers[u.random.IntN(len(servers))]
	}
	last := u.attempt(ctx, c, o, false)
	if to := u.redirection(last, "MOVED"); to != "" {
		o.server = to
		last = u.attempt(ctx, c, o, false)
	}
	if *known = ""; last.outcome == done {
		*known = o.server
	}
	if to := u.redirection(last, "ASK"); to != "" {
		*known, o.server = o.server, to
		last = u.attempt(ctx, c, o, true)
	}
	return last.outcome == done
}

// redirection returns the server to try next, if an op was refused with a code.
func (u *user) redirection(o *op, wanted string) string {
	if u.home != "" || o.outcome != refused || code(o.reply) != wanted {
		return ""
	}
	port := o.reply[strings.LastIndexByte(o.reply, ':'):]
	if at := slices.IndexFunc(u.options.Servers, func(server string) bool { return strings.HasSuffix(server, port) }); at >= 0 {
		return u.options.Servers[at]
	}
	return ""
}

// attempt sends an op once, and records it if it got as far as that.
func (u *user) attempt(ctx context.Context, c *cell, o op, asking bool) *op {
	conn := u.conns[o.server]
	if conn == nil {
		var err error
		if conn, err = remote.Dial(ctx, o.server, remote.Options{Timeout: u.timeout}); err != nil {
			return &o
		}
		u.conns[o.server] = conn
	}
	commands := o.commands(c.keys)
	if asking {
		commands = slices.Insert(commands, 0, []string{"ASKING"})
	}
	o.called = time.Now()
	replies, err := conn.Pipeline(commands)
	if o.returned = time.Now(); err == nil {
		o.settle(replies)
	} else {
		conn.Close()
		delete(u.conns, o.server)
	}
	u.record(c, &o)
	return &o
}

// settle takes the replies to all of an op's commands.
func (o *op) settle(replies []resp.Value) {
	if last := replies[len(replies)-1]; !last.IsError() {
		o.outcome, o.reply = done, flatten(last)
		return
	}
	cause := replies[slices.IndexFunc(replies, resp.Value.IsError)]
	o.outcome, o.reply = refused, strings.TrimPrefix(cause.Text, "EXECABORT Transaction discarded because of: ")
}

func code(refusal string) string {
	word, _, _ := strings.Cut(refusal, " ")
	return word
}

func meansNotRun(refusal string) bool {
	return slices.Contains([]string{"MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "LOADING", "READONLY", "MASTERDOWN", "NOREPLICAS"}, code(refusal))
}
