package monitoring

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/stats"
)

// survey is one run of HOTKEYS, from START on.
type survey struct {
	count, sampleRatio int64
	limit              time.Duration
	// byTime, in nanoseconds, and byTraffic are nil unless they were asked for.
	byTime, byTraffic *ranking

	// These cover every command, sampled or not.
	commandTime  time.Duration
	trafficBytes int64

	start, end reading
	keyIndexes []int
}

// reading is the state of the clocks at one moment.
type reading struct {
	at           time.Time
	user, system time.Duration
}

func read(now time.Time) reading {
	user, system := stats.ProcessorTime()
	return reading{now, user, system}
}

func parseSurvey(args [][]byte) (*survey, error) {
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
	for args = args[metrics:]; len(args) > 0; args = args[2:] {
		if len(args) < 2 {
			return nil, command.ErrSyntax
		}
		if err := s.setOption(args[0], args[1]); err != nil {
			return nil, err
		}
	}
	return s, nil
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
	case command.Is(name, "slots"):
		return command.Error("ERR SLOTS parameter cannot be used in non-cluster mode")
	default:
		return command.ErrSyntax
	}
	return err
}

// charge divides a command's cost among its keys, if it is sampled.
func (s *survey) charge(r *ranking, cmd *command.Command, args [][]byte, cost int64) {
	if r == nil || rand.Int64N(s.sampleRatio) != 0 {
		return
	}
	r.total += cost
	s.keyIndexes = cmd.Spec.AppendKeyIndexes(s.keyIndexes[:0], args)
	for _, at := range s.keyIndexes {
		r.add(args[at], cost/int64(len(s.keyIndexes)))
	}
}

func (s *survey) write(w *resp.Writer, active bool) {
	w.Array(1)
	mark, fields := w.Len(), 0
	field := func(name string) *resp.Writer {
		fields++
		w.BulkString(name)
		return w
	}
	field("tracking-active").Flag(active)
	field("sample-ratio").Int64(s.sampleRatio)
	field("selected-slots").Array(1)
	w.Array(2)
	w.Int(0)
	w.Int(lastSlot)
	field("all-commands-all-slots-us").Int64(s.commandTime.Microseconds())
	field("net-bytes-all-commands-all-slots").Int64(s.trafficBytes)
	field("collection-start-time-unix-ms").Int64(s.start.at.UnixMilli())
	field("collection-duration-ms").Int64(min(s.end.at.Sub(s.start.at), s.limit).Milliseconds())
	if s.byTime != nil {
		field("total-cpu-time-user-ms").Int64((s.end.user - s.start.user).Milliseconds())
		field("total-cpu-time-sys-ms").Int64((s.end.system - s.start.system).Milliseconds())
	}
	if s.byTraffic != nil {
		field("total-net-bytes").Int64(s.byTraffic.total)
	}
	if s.byTime != nil {
		s.byTime.write(field("by-cpu-time-us"), int(s.count), int64(time.Microsecond))
	}
	if s.byTraffic != nil {
		s.byTraffic.write(field("by-net-bytes"), int(s.count), 1)
	}
	w.Before(mark, func() { w.Map(fields) })
}

const lastSlot = 1<<14 - 1
