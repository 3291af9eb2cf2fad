package debug

import (
	"crypto/sha1" //nolint:gosec // Redis's digests are made of it, and guard nothing
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"fmt"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// digest sums up data exactly as Redis does, so that a copy on either can be compared
// with the other. It covers whether there is a deadline but not when, and no stream's groups.
type digest [sha1.Size]byte

// add takes in something whose order does not matter.
func (d *digest) add(data []byte) {
	sum := sha1.Sum(data) //nolint:gosec // as above
	subtle.XORBytes(d[:], d[:], sum[:])
}

// chain takes in things whose order does.
func (d *digest) chain(items ...[]byte) {
	for _, item := range items {
		d.add(item)
		*d = sha1.Sum(d[:]) //nolint:gosec // as above
	}
}

func (d *digest) chainNumber(n int) { d.chain(binary.BigEndian.AppendUint32(nil, uint32(n))) }

func (d *digest) addPair(name, value []byte, timed bool) {
	var pair digest
	if pair.chain(name, value); timed {
		pair.add([]byte("!!hexpire!!"))
	}
	d.add(pair[:])
}

func (d *digest) addValue(e *store.Entry) {
	const redisStream = 6 // the other kinds have Redis's numbers
	if e.Kind() == store.Stream {
		d.chainNumber(redisStream)
	} else {
		d.chainNumber(int(e.Kind()))
	}
	d.addContents(e)
	if e.DeadlineMs() != 0 {
		d.add([]byte("!!expire!!"))
	}
}

func (d *digest) addContents(e *store.Entry) {
	switch tx := e.Tx(); e.Kind() {
	case store.List:
		for element := range list.Of(e).All() {
			d.chain(element)
			tx.Step()
		}
	case store.Set:
		for member := range set.Of(e).All() {
			d.add(member)
			tx.Step()
		}
	case store.ZSet:
		for member, score := range zset.Of(e).All() {
			d.addPair(member, number.AppendFloat(nil, score), false)
			tx.Step()
		}
	case store.Hash:
		for field := range hash.Of(e).Stored() {
			d.addPair(field.Name, field.Value, field.DeadlineMs != 0)
			tx.Step()
		}
	case store.Stream:
		d.chainEntries(tx, stream.Of(e))
	default:
		d.chain(e.Bytes())
	}
}

func (d *digest) chainEntries(tx *store.Tx, s *stream.Stream) {
	var at stream.Cursor
	for at.Seek(s, stream.ID{}); at.Next(); tx.Step() {
		d.chain(fmt.Appendf(nil, "%d.%d", at.ID().Ms, at.ID().Seq))
		var fields stream.Fields
		for range at.Fields(&fields) {
			d.chain(fields.Next())
		}
	}
}

// addDatabase takes in the selected database, unless it is empty.
func (d *digest) addDatabase(tx *store.Tx) {
	empty := true
	tx.EachKey(func(e *store.Entry) {
		if empty {
			empty = false
			d.chainNumber(tx.DB())
		}
		var key digest
		key.chain(e.Name())
		key.addKey(tx, e.Name())
		d.add(key[:])
	})
}

func (d *digest) addKey(tx *store.Tx, name []byte) {
	e := tx.Peek(name)
	if e.Exists() {
		d.addValue(e)
	}
	tx.Release(e)
}

func digestAll(c *command.Call) error {
	c.Tx.LockAll()
	defer c.Tx.Select(c.Tx.DB())
	var d digest
	for db := range c.Tx.Databases() {
		if c.Tx.Stats(db).Keys > 0 {
			c.Tx.Select(db)
			d.addDatabase(c.Tx)
		}
	}
	c.Reply.Status(hex.EncodeToString(d[:]))
	return nil
}

func digestValues(c *command.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, name := range c.Args[2:] {
		var d digest
		d.addKey(c.Tx, name)
		c.Reply.Status(hex.EncodeToString(d[:]))
	}
	return nil
}
