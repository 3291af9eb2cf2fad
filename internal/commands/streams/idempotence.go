package streams

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// idempotence is XADD's option IDMP or IDMPAUTO.
type idempotence struct {
	// With IDMPAUTO the token is nil, until it is made from the fields.
	producer, token []byte
}

// take is as trimming.take.
func (d *idempotence) take(args [][]byte) (used int, err error) {
	name := "IDMP"
	switch {
	case len(args) > 1 && command.Is(args[0], "idmpauto"):
		name, used = "IDMPAUTO", 2
	case len(args) > 2 && command.Is(args[0], "idmp"):
		d.token, used = args[2], 3
	default:
		return 0, nil
	}
	switch {
	case d.producer != nil:
		return 0, command.Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	case len(args[1]) == 0:
		return 0, command.Errorf("ERR syntax error, %s requires a non-empty producer ID", name)
	case len(args[used-1]) == 0:
		return 0, command.Error("ERR syntax error, IDMP requires a non-empty idempotent ID")
	}
	d.producer = args[1]
	return used, nil
}

// repeats answers with the entry that the token has already added, if there is one.
// The stream may be nil.
func (d *idempotence) repeats(c *command.Call, s *stream.Stream, fields [][]byte) bool {
	if d.token == nil {
		d.token = tokenOf(fields)
	}
	if s == nil || c.Tx.Replaying() { // it did add an entry, whatever the clock says now
		return false
	}
	id, found := s.Producers().Lookup(d.producer, d.token, uint64(c.Tx.NowMs()))
	if found {
		s.Producers().Duplicates++
		writeID(c.Reply, id)
	}
	return found
}

// tokenOf adds up the hashes of the fields, so that their order does not matter.
func tokenOf(fields [][]byte) []byte {
	var low, high uint64
	var scratch [sha256.Size]byte
	hash := sha256.New()
	for i := 0; i < len(fields); i += 2 {
		hash.Reset()
		hash.Write(binary.AppendUvarint(scratch[:0], uint64(len(fields[i]))))
		hash.Write(fields[i])
		hash.Write(fields[i+1])
		sum := hash.Sum(scratch[:0])
		low += binary.LittleEndian.Uint64(sum)
		high += binary.LittleEndian.Uint64(sum[8:])
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(make([]byte, 0, 16), low), high)
}

func xidmpRecord(c *command.Call) error {
	producer, token := c.Args[2], c.Args[3]
	id, err := parseID(c.Args[4])
	switch {
	case err != nil:
		return err
	case len(producer) == 0:
		return command.Error("ERR producer ID must be non-empty")
	case len(token) == 0:
		return command.Error("ERR idempotent ID must be non-empty")
	}
	e, s, err := writeExisting(c, store.EventBookkeeping)
	if err != nil {
		return err
	}
	if !s.Has(id) {
		return command.Error("ERR No such message in stream")
	}
	// A token that had expired where the entry was added has expired here too,
	// even if this server's clock is behind.
	nowMs := uint64(c.Tx.NowMs())
	switch old, found := s.Producers().Lookup(producer, token, max(nowMs, id.Ms)); {
	case !found:
		s.EnsureProducers().Record(producer, token, id, nowMs)
		e.Changed()
	case old != id:
		return command.Error("ERR IID already exists for this producer with a different stream ID")
	}
	c.Reply.OK()
	return nil
}

// takeLimit reads one of XCFGSET's values into a limit that is 0 until it is given.
func takeLimit(limit *int32, arg []byte, name string, most int64, unit string) error {
	if *limit != 0 {
		return command.Errorf("ERR %s specified multiple times", name)
	}
	n, err := command.Int(arg)
	if err == nil && (n < 1 || n > most) {
		return command.Errorf("ERR %s must be between 1 and %d %s", name, most, unit)
	}
	*limit = int32(n)
	return err
}

func xcfgSet(c *command.Call) error {
	const mostSeconds, mostTokens = 86400, 10000
	e, s, err := writeExisting(c, store.EventBookkeeping)
	var given stream.Retention
	for args := c.Args[2:]; err == nil && len(args) > 0; args = args[2:] {
		switch {
		case len(args) > 1 && command.Is(args[0], "idmp-duration"):
			err = takeLimit(&given.Seconds, args[1], "IDMP-DURATION", mostSeconds, "seconds")
		case len(args) > 1 && command.Is(args[0], "idmp-maxsize"):
			err = takeLimit(&given.Tokens, args[1], "IDMP-MAXSIZE", mostTokens, "entries")
		default:
			return command.ErrSyntax
		}
	}
	if err != nil {
		return err
	}
	if given == (stream.Retention{}) {
		return command.Error("ERR At least one parameter must be specified")
	}
	old := s.Retention()
	if given = (stream.Retention{Seconds: cmp.Or(given.Seconds, old.Seconds), Tokens: cmp.Or(given.Tokens, old.Tokens)}); given != old {
		s.SetRetention(given)
		e.Changed()
	}
	c.Reply.OK()
	return nil
}
