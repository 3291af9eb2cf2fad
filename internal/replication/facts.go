package replication

import (
	"net/url"
	"strconv"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/replication/upstream"
)

// The names of the facts that are stored with the data. The first three are Redis's.
const (
	factID         = "repl-id"
	factOffset     = "repl-offset"
	factDB         = "repl-stream-db"
	factShard      = "quoit-shard"
	factEpoch      = "quoit-epoch"
	factSource     = "quoit-source"
	factSourceAddr = "quoit-source-addr"
)

// Facts returns what to store with the data, for Start. The stream must stand still:
// every lock is held, or the journal is closed.
func (m *Manager) Facts() []rdb.Aux {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.facts(m.journal.Offset())
}

func (m *Manager) facts(journalOffset uint64) (facts []rdb.Aux) {
	h := &m.history
	add := func(name, value string) { facts = append(facts, rdb.Aux{Name: name, Value: value}) }
	if h.hasBacklog {
		add(factDB, strconv.Itoa(max(m.journal.Mark().DB, 0)))
		add(factID, h.id)
	}
	if h.hasBacklog || h.shard != "" {
		add(factOffset, strconv.FormatInt(m.streamOffset(journalOffset), 10))
	}
	if h.shard != "" {
		add(factShard, h.shard)
	}
	if h.epoch != 0 {
		add(factEpoch, strconv.FormatUint(h.epoch, 10))
	}
	if h.source != "" {
		add(factSource, h.source)
		add(factSourceAddr, h.sourceAddr)
	}
	return facts
}

// restore takes up a stored history, and returns the database that its stream had selected.
func (m *Manager) restore(facts []rdb.Aux, exact bool) (db int) {
	m.history.epoch = epochOf(facts)
	if source := factOf(facts, factSource); upstream.IsID(source) {
		m.history.source, m.history.sourceAddr = source, factOf(facts, factSourceAddr)
	}
	id := factOf(facts, factID)
	offset, err := strconv.ParseUint(factOf(facts, factOffset), 10, 62)
	db, valid := m.selectedDB(facts)
	if !exact || !valid || err != nil {
		return -1
	}
	m.history.shard, m.history.shift = factOf(facts, factShard), int64(offset)-int64(m.journal.Offset())
	if upstream.IsID(id) {
		m.beginAt(upstream.Place{ID: id, Offset: int64(offset)})
	}
	return db
}

func epochOf(facts []rdb.Aux) uint64 {
	epoch, _ := strconv.ParseUint(factOf(facts, factEpoch), 10, 64) // 0 if there is none
	return epoch
}

// NeedsExpiredKeys reports whether data that was stored with some facts must be loaded
// whole. A key leaves a shared history only by a primary's DEL.
func (m *Manager) NeedsExpiredKeys(facts []rdb.Aux) bool {
	return m.governed || factOf(facts, factID) != "" || len(m.config.Words("replicaof").Load()) > 0
}

// selectedDB returns the database in which the stream after a dump starts.
func (m *Manager) selectedDB(facts []rdb.Aux) (db int, valid bool) {
	text := factOf(facts, factDB)
	if text == "" {
		return 0, true
	}
	db, err := strconv.Atoi(text)
	return max(db, 0), err == nil && db < m.Engine.Keyspace.Databases()
}

// factOf returns the last value that is given for a name.
func factOf(facts []rdb.Aux, name string) (value string) {
	for _, fact := range facts {
		if fact.Name == name {
			value = fact.Value
		}
	}
	return value
}

// Note returns the Facts as one line, for the end of the log.
func (m *Manager) Note() string { return noteOf(m.Facts()) }

// relabel tells the log of a change in the history, before the stream goes on. A label is
// the facts as they would be at the journal's offset 0. The mutex must be held.
func (m *Manager) relabel() { m.Storage.Label(noteOf(m.facts(0))) }

// noteOf spells facts as name=value&name=value.
func noteOf(facts []rdb.Aux) string {
	values := url.Values{}
	for _, fact := range facts {
		values.Set(fact.Name, fact.Value)
	}
	return values.Encode()
}

// FactsOfNote undoes Note.
func FactsOfNote(note string) (facts []rdb.Aux) {
	values, _ := url.ParseQuery(note) // a fact that cannot be read costs only a full sync
	for name := range values {
		facts = append(facts, rdb.Aux{Name: name, Value: values.Get(name)})
	}
	return facts
}

// FactsOfLabel returns those of a log that ends under a label, at an offset of the journal
// that it was written from, with a database selected.
func FactsOfLabel(label string, journalOffset uint64, db int) []rdb.Aux {
	facts := append(FactsOfNote(label), rdb.Aux{Name: factDB, Value: strconv.Itoa(db)})
	if shift, err := strconv.ParseInt(factOf(facts, factOffset), 10, 62); err == nil {
		facts = append(facts, rdb.Aux{Name: factOffset, Value: strconv.FormatInt(shift+int64(journalOffset), 10)})
	}
	return facts
}
