package rebuild

import (
	"fmt"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/store"
)

// Workbench holds one decoded value at a time, in memory of its own. Nothing has expired there.
type Workbench struct {
	keyspace *store.Keyspace
	tx       *store.Tx
	codec    rdb.Codec
	decoder  *rdb.Decoder
}

// NewWorkbench returns one that the caller must close.
func NewWorkbench(codec rdb.Codec) *Workbench {
	keyspace := store.New(1, 1)
	tx := keyspace.NewLoader(0, 0).Tx()
	return &Workbench{keyspace, tx, codec, codec.NewDecoder(tx)}
}

// Close releases its memory.
func (w *Workbench) Close() { w.keyspace.Close() }

func (w *Workbench) clear() {
	for w.tx.EndCommand(); w.keyspace.HasGarbage(); {
		w.keyspace.Reap()
	}
}

// Each visits the keys of a batch. visit may change the entry, which is valid until it returns.
func (w *Workbench) Each(b *rdb.Batch, visit func(db int, e *store.Entry) error) error {
	for i, r := range b.Records {
		e, damage := w.decoder.Record(b, i)
		if damage != nil {
			return damage
		}
		if e.Exists() {
			if err := visit(r.Database.ID, e); err != nil {
				return err
			}
		}
		w.clear()
	}
	return nil
}

// Decode reads a payload of DUMP. The entry is valid until the next call.
func (w *Workbench) Decode(payload []byte) (*store.Entry, error) {
	w.clear()
	form, data, err := rdb.UnsealValue(payload)
	if err != nil {
		return nil, err
	}
	e, _, err := w.codec.CutValue(w.tx, form, data)
	if err != nil {
		return nil, fmt.Errorf("a value of type byte %d is damaged, or is a module's or an array: %w", form.Type, err)
	}
	return e, nil
}
