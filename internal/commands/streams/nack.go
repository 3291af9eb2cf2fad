package streams

import (
	"math"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// release is XNACK's arguments.
type release struct {
	idArgs [][]byte
	// deliveries is the count to set, or negative to keep it, less refund.
	deliveries, refund int64
	force              bool
}

func (r *release) parseMode(mode []byte) error {
	switch r.deliveries = -1; {
	case command.Is(mode, "silent"):
		r.refund = 1
	case command.Is(mode, "fatal"):
		r.deliveries = math.MaxInt64
	case !command.Is(mode, "fail"):
		return command.Error("ERR mode must be SILENT, FAIL, or FATAL")
	}
	return nil
}

func (r *release) parse(args [][]byte) error {
	err := r.parseMode(args[0])
	for args = args[1:]; err == nil && len(args) > 0; args = args[1:] {
		switch hasValue := len(args) > 1; {
		case command.Is(args[0], "force"):
			r.force = true
		case hasValue && command.Is(args[0], "retrycount"):
			args = args[1:]
			if r.deliveries, err = command.Int(args[0]); r.deliveries < 0 {
				err = command.Error("ERR Invalid RETRYCOUNT value, must be >= 0")
			}
		case hasValue && command.Is(args[0], "ids"):
			var n int
			if n, err = command.AtLeast(args[1], 1, "ERR numids must be a positive integer"); n > len(args)-2 {
				return command.Error("ERR number of IDs doesn't match numids")
			}
			r.idArgs, args = args[2:2+n], args[1+n:]
		default:
			err = command.Errorf("ERR Unrecognized XNACK option '%s'", args[0])
		}
	}
	if err == nil && r.idArgs == nil {
		err = command.Error("ERR syntax error, expected IDS keyword")
	}
	return err
}

func xnack(c *command.Call) error {
	e, s, err := write(c, c.Args[1], store.EventBookkeeping)
	t, err := groupOf(c, e, s, err)
	if err != nil {
		return err
	}
	var r release
	if err := r.parse(c.Args[3:]); err != nil {
		return err
	}
	return countChanges(c, t.entry, r.idArgs, func(id stream.ID) bool {
		p, isPending := t.group.Pending(id)
		if !isPending && (!r.force || !t.stream.Has(id)) {
			return false
		}
		deliveries := r.deliveries
		if deliveries < 0 {
			deliveries = max(p.Deliveries-r.refund, 0)
		}
		t.group.SetPending(stream.Pending{ID: id, Deliveries: deliveries})
		return true
	})
}
