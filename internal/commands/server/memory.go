package server

import (
	"fmt"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/stats"
)

// memoryUsage checks SAMPLES and ignores it, since values know their own size.
func memoryUsage(c *command.Call) error {
	for options := c.Args[3:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !command.Is(options[0], "samples") {
			return command.ErrSyntax
		}
		if samples, err := command.Int(options[1]); err != nil {
			return err
		} else if samples < 0 {
			return command.ErrSyntax
		}
	}
	if e := c.Tx.Peek(c.Args[2]); e.Exists() {
		c.Reply.Int(e.SizeBytes())
	} else {
		c.Reply.Null()
	}
	return nil
}

func (f *family) memoryStats(c *command.Call) error {
	m, keys := f.host.Memory(), int64(0)
	for db := range c.Tx.Databases() {
		keys += int64(c.Tx.Stats(db).Keys)
	}
	var bytesPerKey int64
	if keys > 0 {
		bytesPerKey = m.UsedBytes / keys
	}
	sizes := []struct {
		name  string
		value int64
	}{
		{"peak.allocated", m.PeakBytes}, {"total.allocated", m.UsedBytes}, {"startup.allocated", 0},
		{"replication.backlog", 0}, {"replica.fullsync.buffer", 0}, {"clients.slaves", 0},
		{"clients.normal", m.ClientBytes}, {"cluster.links", 0}, {"aof.buffer", 0},
		{"overhead.total", 0},
		{"keys.count", keys}, {"keys.bytes-per-key", bytesPerKey}, {"dataset.bytes", m.UsedBytes},
		{"allocator.allocated", m.UsedBytes}, {"allocator.active", m.ActiveBytes},
		{"allocator-fragmentation.bytes", m.ReclaimableBytes}, {"fragmentation.bytes", m.ResidentBytes - m.UsedBytes},
	}
	ratios := []struct {
		name  string
		value float64
	}{
		{"dataset.percentage", 100}, {"peak.percentage", 100 * stats.Ratio(m.UsedBytes, m.PeakBytes)},
		{"allocator-fragmentation.ratio", stats.Ratio(m.UsedBytes+m.ReclaimableBytes, m.UsedBytes)},
		{"fragmentation", stats.Ratio(m.ResidentBytes, m.UsedBytes)},
	}
	c.Reply.Map(len(sizes) + len(ratios))
	for _, size := range sizes {
		c.Reply.BulkString(size.name)
		c.Reply.Int64(size.value)
	}
	for _, ratio := range ratios {
		c.Reply.BulkString(ratio.name)
		c.Reply.Double(ratio.value)
	}
	return nil
}

func (f *family) memoryDoctor(c *command.Call) error {
	const notableBytes = 32 << 20
	m := f.host.Memory()
	var findings strings.Builder
	note := func(sizeBytes int64, meaning string) {
		if sizeBytes > max(notableBytes, m.UsedBytes/4) {
			fmt.Fprintf(&findings, "%d MB %s\n", sizeBytes>>20, meaning)
		}
	}
	note(m.PeakBytes-m.UsedBytes, "more data was held at the peak than now. Leave room for that peak.")
	note(m.ReclaimableBytes, "lies in gaps between values. Compaction gives it back in the background.")
	note(m.ClientBytes, "is held for slow clients. CLIENT LIST names them; maxmemory-clients limits them.")
	note(m.ResidentBytes-m.ActiveBytes-m.ClientBytes, "is resident but holds no data. MEMORY PURGE releases free pages.")
	if findings.Len() == 0 {
		findings.WriteString("Nothing is unusual in the use of memory.\n")
	}
	c.Reply.Verbatim(findings.String())
	return nil
}

func (f *family) mallocStats(c *command.Call) error {
	m := f.host.Memory()
	var r stats.Report
	r.Bytes("allocated", m.UsedBytes)
	r.Bytes("active", m.ActiveBytes)
	r.Bytes("reclaimable", m.ReclaimableBytes)
	r.Bytes("mapped", m.MappedBytes)
	c.Reply.Verbatim(r.String())
	return nil
}

func (f *family) purge(c *command.Call) error {
	f.host.Purge()
	c.Reply.OK()
	return nil
}
