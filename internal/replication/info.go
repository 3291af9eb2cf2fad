package replication

import (
	"cmp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/stats"
)

// counts are the totals of INFO stats.
type counts struct {
	copied, continued, notContinued atomic.Int64
	inBytes, outBytes               atomic.Int64
	// The last two samples are guarded by the manager's mutex.
	older, newer traffic
}

type traffic struct {
	at                time.Duration
	inBytes, outBytes int64
}

func (c *counts) sample(now time.Duration) {
	if now-c.newer.at >= time.Second {
		c.older, c.newer = c.newer, traffic{now, c.inBytes.Load(), c.outBytes.Load()}
	}
}

// AddInfo registers replication's part of INFO.
func (m *Manager) AddInfo(info *stats.Registry) {
	for section, report := range map[stats.Section]func(*stats.Report){
		stats.Replication: m.report, stats.Stats: m.reportStats, stats.Memory: m.reportMemory,
	} {
		info.Add(section, func(r *stats.Report) {
			m.mu.Lock()
			defer m.mu.Unlock()
			report(r)
		})
	}
	info.OnReset(func() {
		c := &m.counts
		for _, total := range []*atomic.Int64{&c.copied, &c.continued, &c.notContinued, &c.inBytes, &c.outBytes} {
			total.Store(0)
		}
	})
}

func (m *Manager) reportStats(r *stats.Report) {
	c := &m.counts
	r.Int("total_net_repl_input_bytes", c.inBytes.Load())
	r.Int("total_net_repl_output_bytes", c.outBytes.Load())
	perKilobyte := 1024 * max(c.newer.at-c.older.at, time.Second).Seconds()
	r.Textf("instantaneous_input_repl_kbps", "%.2f", float64(max(c.newer.inBytes-c.older.inBytes, 0))/perKilobyte)
	r.Textf("instantaneous_output_repl_kbps", "%.2f", float64(max(c.newer.outBytes-c.older.outBytes, 0))/perKilobyte)
	r.Int("sync_full", c.copied.Load())
	r.Int("sync_partial_ok", c.continued.Load())
	r.Int("sync_partial_err", c.notContinued.Load())
}

func (m *Manager) reportMemory(r *stats.Report) {
	var backlogBytes, replicaBytes int64
	if m.history.hasBacklog {
		backlogBytes = m.journal.HeldBytes()
	}
	for _, replica := range m.replicas {
		if replicaBytes += int64(replica.feed.UnsentBytes()); replica.spool != nil {
			replicaBytes += int64(replica.spool.MemoryBytes())
		}
	}
	r.Int("mem_replication_backlog", backlogBytes)
	r.Int("mem_total_replication_buffers", backlogBytes+replicaBytes)
	r.Int("mem_clients_slaves", replicaBytes)
}

func (m *Manager) secondsSince(at time.Duration) int64 { return int64((m.now() - at) / time.Second) }

func (m *Manager) report(r *stats.Report) {
	if l := m.shownLink(); l == nil {
		r.Text("role", "master")
	} else {
		r.Text("role", "slave")
		m.reportLink(r, l)
	}
	r.Int("connected_slaves", int64(len(m.replicas)))
	if good, wanted := m.goodReplicas(); wanted > 0 {
		r.Int("min_slaves_good_slaves", good)
	}
	for i, replica := range m.replicas {
		var lag, queuedBytes int64
		if replica.state == online {
			lag = m.secondsSince(replica.ackedAt)
		}
		if replica.queue != nil {
			queuedBytes = replica.queue.Len()
		}
		address := replica.address()
		r.Textf("slave"+strconv.Itoa(i), "ip=%s,port=%s,state=%s,offset=%d,lag=%d,io-thread=%d,queued=%d",
			address.Host, address.Port, replica.state, replica.acked, lag, replica.client.Profile().Loop, queuedBytes)
	}
	r.Text("master_failover_state", m.failoverState())
	m.reportHistory(r)
}

func (m *Manager) failoverState() string {
	switch {
	case m.failover == nil:
		return "no-failover"
	case m.link == nil:
		return "waiting-for-sync"
	}
	return "failover-in-progress"
}

func (m *Manager) reportHistory(r *stats.Report) {
	h, offset := &m.history, m.offset()
	formerEnd, firstByte, backlogBytes := int64(-1), int64(0), int64(0)
	if h.formerID != "" {
		formerEnd = h.formerOffset + 1
	}
	if start := m.backlogStart(); h.hasBacklog {
		firstByte, backlogBytes = start+1, max(offset-start, 0)
	}
	r.Text("master_replid", h.id)
	r.Text("master_replid2", cmp.Or(h.formerID, strings.Repeat("0", upstream.IDBytes)))
	r.Int("master_repl_offset", offset)
	r.Int("second_repl_offset", formerEnd)
	r.Flag("repl_backlog_active", h.hasBacklog)
	r.Int("repl_backlog_size", m.backlogBytes())
	r.Int("repl_backlog_first_byte_offset", firstByte)
	r.Int("repl_backlog_histlen", backlogBytes)
}

func (m *Manager) reportLink(r *stats.Report, l *link) {
	status, idleSeconds, sinceSeconds := "down", int64(-1), int64(-1)
	if l.changedAt != 0 {
		sinceSeconds = m.secondsSince(l.changedAt)
	}
	readOffset := m.offset()
	if l.state == connected {
		status, idleSeconds = "up", m.secondsSince(time.Duration(l.heardAt.Load()))
		readOffset = max(readOffset, l.readOffset.Load())
	}
	r.Text("master_host", l.address.Host)
	r.Text("master_port", l.address.Port)
	r.Text("master_link_status", status)
	r.Int("master_last_io_seconds_ago", idleSeconds)
	r.Flag("master_sync_in_progress", l.state == transferring)
	r.Int("slave_read_repl_offset", readOffset)
	r.Int("slave_repl_offset", m.offset())
	var bufferedBytes, peakBytes int64
	if l.copying != nil {
		bufferedBytes, peakBytes = l.copying.BufferedBytes(), l.copying.PeakBufferedBytes()
	}
	r.Int("replica_full_sync_buffer_size", bufferedBytes)
	r.Int("replica_full_sync_buffer_peak", peakBytes)
	if l.state == transferring {
		m.reportTransfer(r, l)
	}
	r.Int("master_current_sync_attempts", l.attempts)
	r.Int("master_total_sync_attempts", l.totalAttempts)
	r.Int("master_link_"+status+"_since_seconds", sinceSeconds)
	if l.state == connected {
		r.Int("master_client_io_thread", 0) // it is on none of the loops
	}
	if l.lastError != nil {
		r.Text("master_link_error", strings.Join(strings.Fields(l.lastError.Error()), " "))
	}
	r.Int("total_disconnect_time_sec", int64(l.downTime/time.Second))
	r.Int("slave_priority", m.config.Int("replica-priority").Load())
	r.Flag("slave_read_only", m.role.ReadOnly)
	r.Flag("replica_announced", m.config.Bool("replica-announced").Load())
}

func (m *Manager) reportTransfer(r *stats.Report, l *link) {
	var sizeBytes, readBytes int64
	if t := l.transfer; t != nil {
		sizeBytes, readBytes = t.sizeBytes, t.Bytes.Load()
	}
	r.Int("master_sync_total_bytes", sizeBytes)
	r.Int("master_sync_read_bytes", readBytes)
	r.Int("master_sync_left_bytes", sizeBytes-readBytes)
	r.Textf("master_sync_perc", "%.2f", 100*stats.Ratio(min(readBytes, sizeBytes), sizeBytes))
	r.Int("master_sync_last_io_seconds_ago", m.secondsSince(time.Duration(l.heardAt.Load())))
}

// WriteRole writes the reply to ROLE.
func (m *Manager) WriteRole(w *resp.Writer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l := m.shownLink(); l != nil {
		port, _ := strconv.Atoi(l.address.Port) // it was made from a number
		offset := int64(-1)
		if l.state == connected {
			offset = m.offset()
		}
		w.Array(5)
		w.BulkString("slave")
		w.BulkString(l.address.Host)
		w.Int(port)
		w.BulkString(string(l.state))
		w.Int64(offset)
		return
	}
	w.Array(3)
	w.BulkString("master")
	w.Int64(m.offset())
	mark, count := w.Len(), 0
	for _, r := range m.replicas {
		if r.state == online {
			count++
			w.Array(3)
			w.BulkString(r.address().Host)
			w.BulkString(r.address().Port)
			w.BulkString(strconv.FormatInt(r.acked, 10))
		}
	}
	w.Before(mark, func() { w.Array(count) })
}
