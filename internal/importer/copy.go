package importer

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

func errInTheWay(db int, key []byte) error {
	return fmt.Errorf("the target already has %s; use --replace to overwrite such keys", keyName(db, key))
}

// prober looks for a dump's keys in the target, before any is written.
type prober struct {
	*shard
	target *fleet
	batch  batch
}

func (p *prober) visit(db int, e *store.Entry) error {
	if p.progress.done.Add(1); p.isSpent(e) {
		return nil
	}
	if p.batch.addFor(db, "EXISTS", e.Name()); p.batch.isFull() {
		return p.finish()
	}
	return nil
}

func (p *prober) finish() error {
	defer p.batch.reset()
	replies, err := p.target.run(&p.batch)
	for i, reply := range replies {
		if reply.Int > 0 {
			return errInTheWay(p.batch.ops[i].db, p.batch.key(i))
		}
	}
	return err
}

// isSpent reports whether a key has expired with no stream to come that could say otherwise.
func (j *job) isSpent(e *store.Entry) bool {
	return !j.Follow && e.DeadlineMs() != 0 && e.DeadlineMs() < time.Now().UnixMilli()
}

// copier writes a dump's keys.
type copier struct {
	*shard
	rebuilder
	target *fleet
	// claims has one command for each key, which tells if another is in the way, and
	// claimMarks its marks. Only once none is may the rest be sent.
	claims, rest batch
	claimMarks   []marks
}

func (c *copier) visit(db int, e *store.Entry) error {
	v := value{e, db, e.Name(), e.DeadlineMs()}
	if err := c.checkSlot(db, v.key); err != nil {
		return err
	}
	if c.progress.done.Add(1); c.isSpent(e) {
		c.progress.expired.Add(1)
		return nil
	}
	return c.copy(v)
}

func (c *copier) copy(v value) error {
	if c.claimMarks = append(c.claimMarks, v.marks()); v.isWhole(c.target) {
		c.whole(&c.claims, v, c.Replace)
	} else {
		claim := "EXISTS"
		if c.Replace {
			claim = "UNLINK"
		}
		c.claims.addFor(v.db, claim, v.key)
		if err := c.pieces(&c.rest, v, c.finish); err != nil {
			return err
		}
	}
	if c.claims.isFull() || c.rest.isFull() {
		return c.finish()
	}
	return nil
}

func (c *copier) finish() error {
	replies, err := c.target.run(&c.claims)
	if err = cmp.Or(c.record(replies), err); err == nil {
		_, err = c.target.run(&c.rest)
	}
	c.claims.reset()
	c.rest.reset()
	c.claimMarks = c.claimMarks[:0]
	return err
}

// record enters every key that was claimed in the ledger, and names one that was in the way.
func (c *copier) record(replies []resp.Value) (first error) {
	c.ownedLock.Lock()
	defer c.ownedLock.Unlock()
	var copied int64
	for i, reply := range replies {
		db, key := c.claims.ops[i].db, c.claims.key(i)
		switch {
		case reply.IsNull(), reply.Int > 0 && !c.Replace, strings.HasPrefix(reply.Text, "BUSYKEY"):
			first = cmp.Or(first, errInTheWay(db, key))
		case reply.Kind == 0 || reply.IsError():
		case c.owned != nil:
			_, err := c.owned.add(db, key, c.claimMarks[i])
			first = cmp.Or(first, err)
			fallthrough
		default:
			copied++
		}
	}
	c.progress.copied.Add(copied)
	return first
}
