package replication

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/resp"
)

const markerWord = "quoit-epoch"

// marker begins an epoch of a shard's stream, and gives the history its new name. It is a
// command that anything which reads the stream or the log can run:
//
//	PING "quoit-epoch <epoch> <id> <shard>"
type marker struct {
	epoch     uint64
	id, shard string
}

func (k marker) command() []byte {
	return resp.AppendCommand(nil, []byte("PING"), fmt.Appendf(nil, "%s %d %s %s", markerWord, k.epoch, k.id, k.shard))
}

func parseMarker(message []byte) (k marker, ok bool) {
	words := strings.SplitN(string(message), " ", 4)
	if len(words) < 4 || words[0] != markerWord || !upstream.IsID(words[2]) {
		return k, false
	}
	epoch, err := strconv.ParseUint(words[1], 10, 64)
	return marker{epoch, words[2], words[3]}, err == nil
}

// applyMarker is told of each PING with a message in a primary's stream.
func (m *Manager) applyMarker(message []byte) {
	if k, ok := parseMarker(message); ok {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.enterEpoch(k)
	}
}

// enterEpoch comes just before a marker joins the journal. The mutex must be held.
func (m *Manager) enterEpoch(k marker) {
	h := &m.history
	if h.id != k.id {
		h.fork(m.offset(), k.id)
		m.dropReplicas("they must learn the history's new name")
	}
	h.shard, h.epoch = k.shard, k.epoch
	m.relabel()
}
