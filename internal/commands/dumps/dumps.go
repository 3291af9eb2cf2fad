// Package dumps is DUMP, RESTORE and MIGRATE. A payload is decoded in full, apart
// from the keyspace, before its key changes.
//
// MIGRATE holds its keys' locks while it waits for the target, but not its loop. It
// deletes only what the target has acknowledged. The lock of Links is taken last,
// and never held over a wait.
package dumps

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	errBusyKey   command.Error = "BUSYKEY Target key name already exists."
	errTTL       command.Error = "ERR Invalid TTL value, must be >= 0"
	errIdleTime  command.Error = "ERR Invalid IDLETIME value, must be >= 0"
	errFrequency command.Error = "ERR Invalid FREQ value, must be >= 0 and <= 255"
	errFooter    command.Error = "ERR DUMP payload version or checksum are wrong"
	errFormat    command.Error = "ERR Bad data format"
)

type family struct {
	config *config.Config
	links  *Links
	fence  Fence
}

// Register adds the family's commands. The fence is nil outside a cluster.
func Register(t *command.Table, cfg *config.Config, info *stats.Registry, links *Links, fence Fence) {
	f := family{cfg, links, fence}
	t.Add(&spec.Dump, f.dump)
	t.Add(&spec.Restore, f.restore)
	t.Add(&spec.RestoreAsking, f.restoreAsking)
	t.Add(&spec.Migrate, f.migrate)
	info.Add(stats.Stats, func(r *stats.Report) { r.Int("migrate_cached_sockets", int64(links.idleCount())) })
}

func (f family) dump(c *command.Call) error {
	e, err := c.Tx.Read(c.Args[1], store.Any)
	if err != nil {
		return err
	}
	if !e.Exists() {
		c.Reply.Null()
		return nil
	}
	c.Reply.Bulk(f.encode(e))
	return nil
}

func (f family) encode(e *store.Entry) (payload []byte) {
	form := rdb.CodecFor(f.config).FormOf(e)
	return rdb.SealValue(rdb.AppendValue([]byte{byte(form.Type)}, e, form.Type), form.Version)
}

// options are RESTORE's.
type options struct {
	replace                bool
	timing                 command.Timing
	idleSeconds, frequency int64
}

func parseOptions(args [][]byte) (o options, err error) {
	const newKeyFrequency = 5
	o.timing, o.frequency = command.PX, newKeyFrequency
	var hasIdleTime, hasFrequency bool
	for ; len(args) > 0 && err == nil; args = args[1:] {
		switch {
		case command.Is(args[0], "replace"):
			o.replace = true
		case command.Is(args[0], "absttl"):
			o.timing = command.PXAT
		case command.Is(args[0], "idletime") && len(args) > 1 && !hasFrequency:
			args, hasIdleTime = args[1:], true
			o.idleSeconds, err = upTo(args[0], math.MaxInt64, errIdleTime)
		case command.Is(args[0], "freq") && len(args) > 1 && !hasIdleTime:
			args, hasFrequency = args[1:], true
			o.frequency, err = upTo(args[0], math.MaxUint8, errFrequency)
		default:
			err = command.ErrSyntax
		}
	}
	return o, err
}

// upTo reads an integer, and refuses with problem one that is negative or above high.
func upTo(arg []byte, high int64, problem command.Error) (int64, error) {
	n, err := command.Int(arg)
	if err == nil && (n < 0 || n > high) {
		err = problem
	}
	return n, err
}

// parseDeadlineMs returns 0 for none.
func parseDeadlineMs(c *command.Call, timing command.Timing) (int64, error) {
	if ttl, err := upTo(c.Args[2], math.MaxInt64, errTTL); err != nil || ttl == 0 {
		return 0, err
	}
	return c.DeadlineMs(timing, c.Args[2], 1, "restore")
}

// decode returns a scratch Entry. As in Redis, bytes after the value are ignored.
func (f family) decode(tx *store.Tx, payload []byte) (value *store.Entry, err error) {
	form, data, err := rdb.UnsealValue(payload)
	if err == nil {
		value, _, err = rdb.CodecFor(f.config).CutValue(tx, form, data)
	}
	switch {
	case errors.Is(err, rdb.ErrFooter):
		return nil, errFooter
	case err != nil:
		return nil, errFormat
	}
	return value, nil
}

func (f family) restore(c *command.Call) error {
	o, err := parseOptions(c.Args[4:])
	if err != nil {
		return err
	}
	key := c.Tx.Overwrite(c.Args[1], store.EventSilent)
	if key.Exists() && !o.replace {
		return errBusyKey
	}
	deadlineMs, err := parseDeadlineMs(c, o.timing)
	if err != nil {
		return err
	}
	value, err := f.decode(c.Tx, c.Args[3])
	if err != nil {
		return err
	}
	switch {
	case deadlineMs == 0 || !c.Passed(deadlineMs):
		install(value, key, deadlineMs)
		key.SetIdleSeconds(o.idleSeconds)
		key.SetFrequency(uint8(o.frequency))
		if deadlineMs != 0 && o.timing.IsRelative() {
			args := append(slices.Clone(c.Args), []byte("ABSTTL"))
			args[2] = strconv.AppendInt(nil, deadlineMs, 10)
			c.Rewrite(args...)
		}
	case key.Exists():
		key.Delete()
		c.RewriteAsDel(c.Args[1])
	}
	c.Reply.OK()
	return nil
}

// install moves a value to its key. Redis reports the key as new even if it
// existed, what it lost comes last, and the deadline has no event.
func install(value, key *store.Entry, deadlineMs int64) {
	if deadlineMs != 0 {
		value.SetDeadline(deadlineMs)
	}
	var losses []store.Event
	if key.Exists() {
		key.Writable(store.EventNew)
		if losses = append(losses, store.EventOverwritten); key.Kind() != value.Kind() {
			losses = append(losses, store.EventTypeChanged)
		}
	}
	key.Changed()
	value.MoveTo(key)
	key.Report("restore")
	for _, event := range losses {
		key.Report(event)
	}
}
