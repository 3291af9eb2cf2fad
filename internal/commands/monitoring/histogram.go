package monitoring

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
)

// histograms shows how each command's running times are spread. The engine always
// measures them, so latency-tracking only says whether they are shown.
type histograms struct {
	table    *command.Table
	meter    Meter
	config   *config.Config
	tracking *config.Bool
}

func registerHistograms(t *command.Table, cfg *config.Config, info *stats.Registry, meter Meter) {
	h := &histograms{t, meter, cfg, cfg.Bool("latency-tracking")}
	t.Add(&spec.LatencyHistogram, h.reply)
	info.Add(stats.Latencystats, h.report)
}

func (h *histograms) shown() map[*command.Command]*stats.Histogram {
	if !h.tracking.Load() {
		return nil
	}
	return h.meter.Latencies()
}

func (h *histograms) report(r *stats.Report) {
	percents, _ := h.config.Get("latency-tracking-info-percentiles")
	latencies := h.shown()
	for _, cmd := range h.table.ByID() {
		if latencies[cmd] == nil {
			continue
		}
		var parts []string
		for text := range strings.FieldsSeq(percents) {
			percent, _ := strconv.ParseFloat(text, 64) // the setting has been checked
			micros := float64(latencies[cmd].Percentile(percent)) / float64(time.Microsecond)
			parts = append(parts, "p"+text+"="+strconv.FormatFloat(micros, 'f', 3, 64))
		}
		r.Text("latency_percentiles_usec_"+cmd.Spec.Name, strings.Join(parts, ","))
	}
}

// choose returns those of the commands that each name stands for, or with no name all.
func choose(commands []*command.Command, names [][]byte) (chosen []*command.Command) {
	if len(names) == 0 {
		return commands
	}
	for _, name := range names {
		for _, cmd := range commands {
			if parent, _, _ := strings.Cut(cmd.Spec.Name, "|"); command.Is(name, parent) || command.Is(name, cmd.Spec.Name) {
				chosen = append(chosen, cmd)
			}
		}
	}
	return chosen
}

func (h *histograms) reply(c *command.Call) error {
	latencies := h.shown()
	called := slices.DeleteFunc(slices.Clone(h.table.ByID()), func(cmd *command.Command) bool { return latencies[cmd] == nil })
	chosen := choose(called, c.Args[2:])
	c.Reply.Map(len(chosen))
	for _, cmd := range chosen {
		c.Reply.BulkString(cmd.Spec.Name)
		c.Reply.Map(2)
		c.Reply.BulkString("calls")
		c.Reply.Int64(latencies[cmd].Total())
		c.Reply.BulkString("histogram_usec")
		writeBuckets(c.Reply, latencies[cmd])
		c.Tx.Step()
	}
	return nil
}

// writeBuckets maps each power of two of microseconds in use to the calls that took no longer.
func writeBuckets(w *resp.Writer, histogram *stats.Histogram) {
	type bucket struct{ micros, calls int64 }
	var buckets []bucket
	for longest, calls := range histogram.Cumulative() {
		b := bucket{1 << bits.Len64(uint64(max(longest.Microseconds(), 1)-1)), calls}
		if last := len(buckets) - 1; last >= 0 && buckets[last].micros == b.micros {
			buckets = buckets[:last]
		}
		buckets = append(buckets, b)
	}
	w.Map(len(buckets))
	for _, b := range buckets {
		w.Int64(b.micros)
		w.Int64(b.calls)
	}
}
