package monitoring

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/stats"
)

// survey is one run of HOTKEYS, from START on.
type survey struct {
	count, sampleRatio int64
	limit              time.Duration
	// byTime, in nanoseconds, and byTraffic are nil unless they were asked for.
	byTime, byTraffic *ranking

	// slots is nil unless only some were selected.
	slots slot.Set

	nanos, trafficBytes sums

	start, end reading
	keyIndexes []int
}

// sums adds up a cost over all commands, those in the selected slots, and those of them that were sampled.
type sums struct{ all, selected, sampled int64 }

// reading is the state of the clocks at one moment.
type reading struct {
	at           time.Time
	user, system time.Duration
}

func read(now time.Time) reading {
	user, system := stats.ProcessorTime()
	return reading{now, user, system}
}

// parseSurvey takes a nil serves outside a cluster.
func parseSurvey(args [][]byte, serves func(slot.ID) bool) (*survey, error) {
	if len(args) < 2 || !command.Is(args[0], "metrics") {
		return nil, command.Error("ERR METRICS parameter is required")
	}
	metrics, err := command.IntBetween(args[1], 1, 2)
	if err != nil {
		return nil, command.Error("ERR METRICS count must be > 0 and <= 2")
	}
	if args = args[2:]; len(args) < int(metrics) {
		return nil, command.Error("ERR METRICS count does not match number of metric types provided")
	}
	s := &survey{count: 10, sampleRatio: 1, limit: never}
	if err := s.setMetrics(args[:metrics]); err != nil {
		return nil, err
	}
	for args = args[metrics:]; len(args) > 0 && err == nil; {
		switch {
		case len(args) < 2:
			err = command.ErrSyntax
		case command.Is(args[0], "slots"):
			args, err = s.setSlots(args[1:], serves)
		default:
			args, err = args[2:], s.setOption(args[0], args[1])
		}
	}
	return s, err
}

// setSlots reads a count and that many slots.
func (s *survey) setSlots(args [][]byte, serves func(slot.ID) bool) (rest [][]byte, err error) {
	count, err := command.IntBetween(args[0], 1, slot.Count)
	switch args = args[1:]; {
	case serves == nil:
		return nil, command.Error("ERR SLOTS parameter cannot be used in non-cluster mode")
	case s.slots != nil:
		return nil, command.Error("ERR SLOTS parameter already specified")
	case err != nil:
		return nil, command.Error("ERR SLOTS count must be between 1 and 16384")
	case len(args) < int(count):
		return nil, command.Error("ERR not enough slot numbers provided")
	}
	var seen [slot.Count]bool
	var ranges []slot.Range
	for _, arg := range args[:count] {
		switch id, err := command.Slot(arg); {
		case err != nil:
			return nil, err
		case !serves(id):
			return nil, command.Errorf("ERR slot %d not handled by this node", id)
		case seen[id]:
			return nil, command.Error("ERR duplicate slot number")
		default:
			seen[id], ranges = true, append(ranges, slot.Range{First: id, Last: id})
		}
	}
	s.slots = slot.NewSet(ranges...)
	return args[count:], nil
}

func (s *survey) setMetrics(names [][]byte) error {
	for _, name := range names {
		switch cpu, net := command.Is(name, "cpu"), command.Is(name, "net"); {
		case cpu && s.byTime != nil:
			return command.Error("ERR METRICS CPU defined more than once!")
		case net && s.byTraffic != nil:
			return command.Error("ERR METRICS NET defined more than once!")
		case cpu:
			s.byTime = newRanking()
		case net:
			s.byTraffic = newRanking()
		}
	}
	if s.byTime == nil && s.byTraffic == nil {
		return command.Error("ERR METRICS no valid metrics passed. Supported: CPU|NET")
	}
	return nil
}

func (s *survey) setOption(name, value []byte) (err error) {
	upTo := func(high int64, problem command.Error) int64 {
		n, outside := command.IntBetween(value, 1, high)
		if outside != nil {
			err = problem
		}
		return n
	}
	switch {
	case command.Is(name, "count"):
		s.count = upTo(64, "ERR COUNT must be between 1 and 64")
	case command.Is(name, "duration"):
		s.limit = time.Duration(upTo(1e6, "ERR DURATION must be between 1 and 1000000")) * time.Second
	case command.Is(name, "sample"):
		s.sampleRatio = upTo(math.MaxInt32, "ERR SAMPLE ratio must be positive")
	default:
		return command.ErrSyntax
	}
	return err
}

// charge divides a command's cost among its keys, if it is sampled.
func (s *survey) charge(sum *sums, r *ranking, cmd *command.Command, args [][]byte, cost int64) {
	sum.all += cost
	s.keyIndexes = cmd.Spec.AppendKeyIndexes(s.keyIndexes[:0], args)
	if s.slots != nil && (len(s.keyIndexes) == 0 || !s.slots.Has(slot.Of(args[s.keyIndexes[0]]))) {
		return
	}
	if sum.selected += cost; rand.Int64N(s.sampleRatio) != 0 {
		return
	}
	if sum.sampled += cost; r == nil {
		return
	}
	for _, at := range s.keyIndexes {
		r.add(args[at], cost/int64(len(s.keyIndexes)))
	}
}

func (s *survey) write(w *resp.Writer, active bool, shardSlots slot.Set) {
	w.Array(1)
	mark, fields := w.Len(), 0
	field := func(name string) *resp.Writer {
		fields++
		w.BulkString(name)
		return w
	}
	field("tracking-active").Flag(active)
	field("sample-ratio").Int64(s.sampleRatio)
	if s.slots != nil {
		shardSlots = s.slots
	}
	writeSlots(field("selected-slots"), shardSlots)
	s.writeSums(field, "%s-us", s.nanos, int64(time.Microsecond))
	s.writeSums(field, "net-bytes-%s", s.trafficBytes, 1)
	field("collection-start-time-unix-ms").Int64(s.start.at.UnixMilli())
	field("collection-duration-ms").Int64(min(s.end.at.Sub(s.start.at), s.limit).Milliseconds())
	if s.byTime != nil {
		field("total-cpu-time-user-ms").Int64((s.end.user - s.start.user).Milliseconds())
		field("total-cpu-time-sys-ms").Int64((s.end.system - s.start.system).Milliseconds())
	}
	if s.byTraffic != nil {
		field("total-net-bytes").Int64(s.trafficBytes.sampled)
	}
	if s.byTime != nil {
		s.byTime.write(field("by-cpu-time-us"), int(s.count), int64(time.Microsecond))
	}
	if s.byTraffic != nil {
		s.byTraffic.write(field("by-net-bytes"), int(s.count), 1)
	}
	w.Before(mark, func() { w.Map(fields) })
}

func (s *survey) writeSums(field func(name string) *resp.Writer, nameFormat string, sum sums, unit int64) {
	if s.slots != nil {
		if s.sampleRatio > 1 {
			field(fmt.Sprintf(nameFormat, "sampled-commands-selected-slots")).Int64(sum.sampled / unit)
		}
		field(fmt.Sprintf(nameFormat, "all-commands-selected-slots")).Int64(sum.selected / unit)
	}
	field(fmt.Sprintf(nameFormat, "all-commands-all-slots")).Int64(sum.all / unit)
}

func writeSlots(w *resp.Writer, slots slot.Set) {
	w.Array(len(slots))
	for _, r := range slots {
		w.Array(min(r.Len(), 2))
		if w.Int(int(r.First)); r.Len() > 1 {
			w.Int(int(r.Last))
		}
	}
}
