package rdb

import (
	"math"
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/dict"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// Decoder builds values in scratch Entries, one after another.
type Decoder struct {
	reader
	codec   Codec
	tx      *store.Tx
	form    Form
	name    []byte
	e       *store.Entry
	lastRow row

	lists  list.Filler
	sets   set.Filler
	zsets  zset.Filler
	hashes dict.Filler
}

// NewDecoder returns a Decoder for a dump, which takes its Entries from tx.
func (c Codec) NewDecoder(tx *store.Tx) *Decoder {
	return &Decoder{reader: reader{room: &room{ofDump: true}}, codec: c, tx: tx}
}

// CutValue reads a value from the start of data into an Entry from Tx.Scratch. It
// changes no key and ignores the clock: fields that are due expire once they are
// in a key. An empty collection, other than a stream, is corrupt.
func (c Codec) CutValue(tx *store.Tx, form Form, data []byte) (scratch *store.Entry, rest []byte, err error) {
	if form.kind() == store.Any {
		return nil, nil, ErrCorrupt
	}
	d := &Decoder{reader: reader{data: data, room: &room{}}, codec: c, tx: tx, form: form}
	if d.value(0); d.failed || !d.e.Exists() {
		return nil, nil, ErrCorrupt
	}
	return d.e, d.data, nil
}

// value reads a value of a known form into a new Entry, and gives it a deadline.
func (d *Decoder) value(deadlineMs int64) {
	kind := d.form.kind()
	d.e = d.tx.NamedScratch(d.name, kind)
	switch kind {
	case store.List:
		d.list(list.Of(d.e))
	case store.Set:
		d.set(set.Of(d.e))
	case store.ZSet:
		d.zset(zset.Of(d.e))
	case store.Hash:
		d.hash(hash.Of(d.e))
	case store.Stream:
		d.stream(d.e)
	default:
		d.e.SetString(d.string(), deadlineMs)
		return
	}
	if deadlineMs != 0 && d.e.Exists() {
		d.e.SetDeadline(deadlineMs)
	}
}

// kind returns store.Any for a form that is not read.
func (f Form) kind() store.Kind {
	if f.Version == versionValkey && f.Type > typeTimedHashEarly {
		return store.Any
	}
	switch f.Type {
	case typeString:
		return store.String
	case typeList, typeListZiplist, typeListZiplists, typeListListpacks:
		return store.List
	case typeSet, typeSetIntset, typeSetListpack:
		return store.Set
	case typeZSetText, typeZSetBinary, typeZSetZiplist, typeZSetListpack:
		return store.ZSet
	case typeHash, typeHashZipmap, typeHashZiplist, typeHashListpack,
		typeTimedHashEarly, typeTimedListpackEarly, typeTimedHash, typeTimedListpack:
		return store.Hash
	case typeStream, typeStreamTotals, typeStreamActivity, typeStreamProducers, typeStreamReleases:
		return store.Stream
	default:
		return store.Any
	}
}

// encoding returns that of a type whose elements are in rows.
func (t Type) encoding() encoding {
	switch t {
	case typeListZiplist, typeListZiplists, typeZSetZiplist, typeHashZiplist:
		return openZiplist
	case typeHashZipmap:
		return openZipmap
	case typeSetIntset:
		return openIntset
	default:
		return openListpack
	}
}

func (d *Decoder) list(l list.List) {
	const plainNode, packedNode = 1, 2
	d.lists.Start(l)
	defer d.lists.Finish()
	pushRow := func() {
		for r := range d.rounds(d.form.Type.encoding()) {
			d.lists.Add(r.text())
		}
	}
	if d.form.Type == typeListZiplist {
		pushRow()
		return
	}
	for range d.each(d.tx) {
		node := uint64(packedNode)
		if d.form.Type == typeListListpacks {
			node = d.length()
		}
		if d.form.Type == typeList || node == plainNode {
			d.lists.Add(d.string())
		} else if d.require(node == packedNode) {
			pushRow()
		}
	}
}

// expected returns the number of elements of a type that is not in rows, and leaves
// it to be read.
func (d *Decoder) expected() int {
	if t := d.form.Type; t > typeZSetBinary && t != typeTimedHash && t != typeTimedHashEarly {
		return 0
	}
	d.refill()
	n, _, _ := CutLength(d.data) // which fails again when it is read
	return int(min(n, math.MaxInt64))
}

func (d *Decoder) set(s set.Set) {
	d.sets.Start(s, d.expected())
	switch d.form.Type {
	case typeSet:
		for range d.each(d.tx) {
			d.sets.Add(d.string())
		}
	case typeSetIntset:
		for r := range d.rounds(openIntset) {
			d.sets.AddInt(r.integer())
		}
	default:
		d.sets.KeepOrder()
		for r := range d.rounds(openListpack) {
			d.sets.Add(r.text())
		}
	}
	d.require(d.sets.Finish())
}

// A score as text has one byte for its length, or one of these in its place.
const (
	scoreNaN = 253 + iota
	scoreInfinity
	scoreMinusInfinity
)

func (d *Decoder) zset(z zset.ZSet) {
	d.zsets.Start(z, d.expected())
	add := func(member []byte, score float64) {
		if d.require(!math.IsNaN(score)) {
			d.zsets.Add(member, score)
		}
	}
	if d.form.Type == typeZSetText || d.form.Type == typeZSetBinary {
		for range d.each(d.tx) {
			add(d.string(), d.score())
		}
	} else {
		for r := range d.rounds(d.form.Type.encoding()) {
			add(r.text(), r.score())
		}
	}
	d.require(d.zsets.Finish())
}

func (r *row) score() float64 {
	e := r.next()
	if e.text == nil {
		return float64(e.integer)
	}
	return parseScore(e.text)
}

func (d *Decoder) score() float64 {
	if d.form.Type == typeZSetBinary {
		return math.Float64frombits(d.unsigned(8))
	}
	switch sizeBytes := d.unsigned(1); sizeBytes {
	case scoreNaN:
		return math.NaN()
	case scoreInfinity:
		return math.Inf(1)
	case scoreMinusInfinity:
		return math.Inf(-1)
	default:
		return parseScore(d.take(sizeBytes))
	}
}

// parseScore returns NaN for what is not a number.
func parseScore(text []byte) float64 {
	score, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return math.NaN()
	}
	return score
}

func (d *Decoder) hash(h hash.Hash) {
	if d.form.Type >= typeTimedHashEarly {
		d.timedHash(h)
		return
	}
	d.hashes.Start(h.Dict, d.expected())
	if d.form.Type == typeHash {
		for range d.each(d.tx) {
			d.hashes.Add(d.string(), d.string())
		}
	} else {
		for r := range d.rounds(d.form.Type.encoding()) {
			d.hashes.Add(r.text(), r.text())
		}
	}
	d.require(d.hashes.Finish())
}

func (d *Decoder) timedHash(h hash.Hash) {
	// Deadlines come last, so that no lookup meets a field that has expired.
	var timed []dict.Element
	add := func(name, value []byte, deadlineMs int64) {
		if d.hashes.Add(name, value); d.require(deadlineMs >= 0) && deadlineMs > 0 {
			timed = append(timed, dict.Element{Name: name, DeadlineMs: min(deadlineMs, dict.MaxDeadlineMs)})
		}
	}
	var earliestMs int64
	if d.form.Type >= typeTimedHash {
		earliestMs = d.signed(8)
	}
	d.hashes.Start(h.Dict, d.expected())
	if d.form.Type == typeTimedListpack || d.form.Type == typeTimedListpackEarly {
		for r := range d.rounds(openListpack) {
			add(r.text(), r.text(), r.integer())
		}
	} else {
		for range d.each(d.tx) {
			add(d.timedField(earliestMs))
		}
	}
	if !d.require(d.hashes.Finish()) {
		return
	}
	// A field goes before those with an equal deadline, so this keeps their order.
	for _, field := range slices.Backward(timed) {
		p := h.Find(field.Name)
		p.SetDeadline(field.DeadlineMs)
		d.tx.Step()
	}
}

// timedField reads one of these, and returns a negative deadline for one that is wrong:
//
//	Redis                | 0, or 1 + deadline - earliest | name | value |
//	Redis 7.4's drafts   | 0, or deadline | name | value |
//	Valkey               | name | value | -1, or deadline: 8 |
func (d *Decoder) timedField(earliestMs int64) (name, value []byte, deadlineMs int64) {
	if d.form.Type == typeTimedHashEarly && d.form.ofValkey() {
		switch name, value, deadlineMs = d.string(), d.string(), d.signed(8); deadlineMs {
		case -1:
			deadlineMs = 0
		case 0:
			deadlineMs = 1
		}
		return name, value, deadlineMs
	}
	if deadlineMs = d.count(); deadlineMs != 0 && d.form.Type == typeTimedHash {
		d.require(earliestMs > 0)
		deadlineMs += earliestMs - 1
	}
	return d.string(), d.string(), deadlineMs
}
