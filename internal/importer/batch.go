package importer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/progress"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
)

const (
	batchOps   = 2000
	batchBytes = 1 << 20
	noOp       = -1
	// A cluster may bounce a command for about a minute.
	maxBounces  = 600
	bouncePause = 100 * time.Millisecond
)

// batch is commands to be sent together. Those of one key run in their order.
type batch struct {
	ops []op
	// data holds each op's key, and then its command.
	data []byte
	// takeBulk, unless nil, is given each bulk reply as it comes, whose text is then not kept.
	takeBulk func(op int, text string)
}

type op struct {
	db                 int
	keyAt, wireAt, end int
	// longestBytes is the size of its longest argument.
	longestBytes int
	// manyKeys is set if it has others than the one that routes it.
	manyKeys bool
	// askAt is where a cluster has sent it, for this once.
	askAt string
}

// add appends a command, which is routed by key.
func (b *batch) add(db int, key []byte, args ...[]byte) *op {
	o := op{db: db, keyAt: len(b.data), wireAt: len(b.data) + len(key)}
	for _, arg := range args {
		o.longestBytes = max(o.longestBytes, len(arg))
	}
	b.data = resp.AppendCommand(append(b.data, key...), args...)
	o.end = len(b.data)
	b.ops = append(b.ops, o)
	return &b.ops[len(b.ops)-1]
}

// addFor appends a command whose first argument is its key.
func (b *batch) addFor(db int, name string, key []byte, rest ...[]byte) {
	var room [8][]byte
	b.add(db, key, append(append(room[:0], []byte(name), key), rest...)...)
}

func (b *batch) key(i int) []byte  { return b.data[b.ops[i].keyAt:b.ops[i].wireAt] }
func (b *batch) wire(i int) []byte { return b.data[b.ops[i].wireAt:b.ops[i].end] }
func (b *batch) isFull() bool      { return len(b.ops) >= batchOps || len(b.data) >= batchBytes }
func (b *batch) reset()            { b.ops, b.data = b.ops[:0], b.data[:0] }

func (b *batch) describe(i int) string {
	const nameLine = 2
	name := bytes.ToUpper(bytes.SplitN(b.wire(i), []byte("\r\n"), nameLine+2)[nameLine])
	return fmt.Sprintf("%s of %s", name, keyName(b.ops[i].db, b.key(i)))
}

func keyName(db int, key []byte) string { return fmt.Sprintf("key %.200q in database %d", key, db) }

func number(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

// run sends a batch, following a cluster's redirections. It returns a reply for each op, valid
// until the next call, even if it fails; then some have no Kind, and others may be errors.
func (f *fleet) run(b *batch) ([]resp.Value, error) {
	f.replies = slices.Grow(f.replies[:0], len(b.ops))[:len(b.ops)]
	clear(f.replies)
	if err := f.admit(b); err != nil {
		return f.replies, err
	}
	pending := make([]int, len(b.ops))
	for i := range pending {
		pending[i] = i
	}
	for bounces := 0; len(pending) > 0; {
		sent, later, err := f.round(b, pending)
		var bounced []int
		if err == nil && f.isCluster() {
			bounced, err = f.redirect(b, sent)
		}
		if err != nil {
			f.close()
			return f.replies, err
		}
		if len(bounced) == 0 {
			bounces = 0
		} else if bounces++; bounces > maxBounces {
			break
		} else if bounces > 2 && !progress.Pause(f.ctx, bouncePause) {
			return f.replies, context.Cause(f.ctx)
		}
		pending = append(bounced, later...)
		slices.Sort(pending)
	}
	return f.replies, f.firstRefusal(b)
}

func (f *fleet) admit(b *batch) error {
	for i, o := range b.ops {
		if o.longestBytes > f.maxBulkBytes {
			return fmt.Errorf("%s needs an argument of %d bytes: raise the %s's proto-max-bulk-len, which is %d, and its client-query-buffer-limit",
				b.describe(i), o.longestBytes, f.role, f.maxBulkBytes)
		}
		if i == 0 || o.db != b.ops[i-1].db {
			if err := f.checkDatabase(o.db); err != nil {
				return err
			}
		}
	}
	return nil
}

// round sends ops to all their nodes at once. A cluster may bounce a command of many keys and
// still run the next of that slot, so those are left for later.
func (f *fleet) round(b *batch, pending []int) (sent, later []int, err error) {
	var used []*conn
	var held map[slot.ID]bool
	sent = pending[:0]
	for _, i := range pending {
		o, addr := &b.ops[i], f.Addr
		if f.isCluster() {
			s := slot.Of(b.key(i))
			if held[s] {
				later = append(later, i)
				continue
			}
			if addr = cmp.Or(o.askAt, f.owners[s]); o.manyKeys {
				if held == nil {
					held = map[slot.ID]bool{}
				}
				held[s] = true
			}
		}
		c := f.conns[addr]
		if c == nil || len(c.awaited) == 0 {
			if c, err = f.conn(addr); err != nil {
				return nil, nil, err
			}
			used = append(used, c)
		}
		c.queue(b, i)
		sent = append(sent, i)
	}
	return sent, later, f.exchange(b, used)
}

func (c *conn) queue(b *batch, i int) {
	o := &b.ops[i]
	if o.db != c.db {
		c.db = o.db
		c.wire, c.awaited = resp.AppendCommand(c.wire, []byte("SELECT"), number(int64(o.db))), append(c.awaited, noOp)
	}
	if o.askAt != "" {
		o.askAt = ""
		c.wire, c.awaited = resp.AppendCommand(c.wire, []byte("ASKING")), append(c.awaited, noOp)
	}
	c.wire, c.awaited = append(c.wire, b.wire(i)...), append(c.awaited, i)
}

func (f *fleet) exchange(b *batch, conns []*conn) (first error) {
	// A server may stop reading until its replies are taken.
	var writers sync.WaitGroup
	for _, c := range conns {
		wire := c.wire
		writers.Go(func() { _ = c.Write(wire) }) // Reading fails too, and may learn why.
	}
	defer writers.Wait()
	for _, c := range conns {
		for _, i := range c.awaited {
			reply, err := c.Read()
			if i != noOp && err == nil {
				if reply.Kind == resp.KindBulk && b.takeBulk != nil {
					b.takeBulk(i, reply.Text)
					reply.Text = ""
				}
				f.replies[i] = reply
			} else if i != noOp {
				err = fmt.Errorf("no reply to %s: %w", b.describe(i), err)
			} else if err == nil && reply.IsError() {
				err = remote.Refusal(reply.Text)
			}
			if err != nil {
				first = cmp.Or(first, f.firstRefusal(b), f.blame(c.addr, err))
				c.Close()
				break
			}
		}
		c.wire, c.awaited = c.wire[:0], c.awaited[:0]
	}
	return first
}

// redirect returns the ops that a cluster wants sent again, and notes where to.
func (f *fleet) redirect(b *batch, sent []int) (bounced []int, err error) {
	waiting := map[string]bool{}
	for _, i := range sent {
		var words []string
		if f.replies[i].IsError() {
			words = strings.Fields(f.replies[i].Text)
		}
		switch {
		case len(words) == 3 && (words[0] == "MOVED" || words[0] == "ASK") && strings.Contains(words[2], ":"):
			s, colon := slot.Of(b.key(i)), strings.LastIndexByte(words[2], ':')
			if addr := nodeAddr(f.owners[s], words[2][:colon], words[2][colon+1:]); words[0] == "ASK" {
				b.ops[i].askAt = addr
			} else {
				f.owners[s] = addr
			}
		case len(words) > 0 && (words[0] == "TRYAGAIN" || words[0] == "CLUSTERDOWN"):
		case waiting[string(b.key(i))]:
			return nil, fmt.Errorf("the %s cluster changed in the midst of a pipeline, and ran %s out of its turn", f.role, b.describe(i))
		default:
			continue
		}
		bounced, waiting[string(b.key(i))] = append(bounced, i), true
	}
	return bounced, nil
}

func (f *fleet) firstRefusal(b *batch) error {
	for i, reply := range f.replies {
		if reply.IsError() {
			return fmt.Errorf("the %s refused %s: %w%s", f.role, b.describe(i), remote.Refusal(reply.Text), advice(reply.Text))
		}
		if at := slices.IndexFunc(reply.Elems, resp.Value.IsError); at >= 0 {
			return fmt.Errorf("the %s refused a command in a transaction that starts with %s: %w",
				f.role, keyName(b.ops[i].db, b.key(i)), remote.Refusal(reply.Elems[at].Text))
		}
	}
	return nil
}

func advice(refusal string) string {
	for _, sign := range []string{"payload version", "Bad data format", "unknown command"} {
		if strings.Contains(refusal, sign) {
			return "; it lacks a feature that this key uses, so remove that on the source or use a newer server"
		}
	}
	return ""
}
