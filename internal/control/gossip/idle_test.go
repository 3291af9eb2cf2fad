package gossip

import (
	"fmt"
	"syscall"
	"testing"
	"time"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkIdle reports what each node of a quiet cluster costs, and how long a failure
// takes to reach them all. An iteration is a second: use -benchtime 30x.
func BenchmarkIdle(b *testing.B) {
	for _, size := range []int{6, 30, 80} { // the last takes 13,000 descriptors
		b.Run(fmt.Sprint("nodes=", size), func(b *testing.B) {
			began := time.Now()
			members := startCluster(b, size, time.Second)
			formed := time.Since(began)
			sentBytes := func() (sum int64) {
				for _, m := range members {
					sum += m.port.Traffic().SentBytes
				}
				return sum
			}
			time.Sleep(10 * time.Second) // for the news of the joins to die down
			cpuBefore, sentBefore := cpuTime(b), sentBytes()
			for b.Loop() {
				time.Sleep(time.Second)
			}
			nodeSeconds := float64(size) * b.Elapsed().Seconds()
			b.ReportMetric(100*(cpuTime(b)-cpuBefore).Seconds()/nodeSeconds, "%cpu/node")
			b.ReportMetric(float64(sentBytes()-sentBefore)/nodeSeconds, "B/s/node")
			var ageMs int64
			for _, other := range members[1:] {
				ageMs += time.Now().UnixMilli() - members[0].Health(other.id).HeardMs
			}
			b.ReportMetric(float64(ageMs)/float64(size-1), "load-age-ms")
			b.ReportMetric(formed.Seconds(), "s-to-form")

			began = time.Now()
			members[0].Close()
			awaitState(b, idOf(0), Failed, members[1:]...)
			b.ReportMetric(time.Since(began).Seconds(), "s-to-fail")
		})
	}
}
