//go:build interop

package apps

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// attempts lists how each attempt at each job must end. Both queues' programs add
// these jobs, and report a line for every attempt, through no server.
func attempts() map[string]string {
	want := map[string]string{"hopeless": "failed failed failed"}
	for i := range 100 {
		want[fmt.Sprint("plain-", i)] = "succeeded"
	}
	for i := range 10 {
		want[fmt.Sprint("delayed-", i)] = "succeeded"
		want[fmt.Sprint("retried-", i)] = "failed failed succeeded"
	}
	return want
}

func TestBullMQ(t *testing.T) {
	modules := besidePeers(t, "bullmq/node_modules")
	require(t, "BullMQ", "node", "--eval", "require(process.argv[1])", filepath.Join(modules, "bullmq"))
	want := attempts()
	want["promoted"] = "succeeded"
	want["priority"] = "none 1a 1b 2 10 1000 2097151"
	onBoth(t, func(t *testing.T, s server) {
		cmd := command(t, "node", "testdata/bullmq/jobs.js", s.port)
		cmd.Env = append(cmd.Env, "NODE_PATH="+modules)
		expectFacts(t, output(t, cmd), want)
	})
}

func TestCelery(t *testing.T) {
	const python = "/usr/bin/python3" // Another one on the PATH would not see Debian's packages.
	require(t, "Celery", python, "-c", "import celery, redis")
	onBoth(t, func(t *testing.T, s server) {
		log := filepath.Join(t.TempDir(), "attempts")
		output(t, command(t, python, "-B", "testdata/celery/jobs.py", s.port, log))
		report, err := os.ReadFile(log)
		if err != nil {
			t.Fatal(err)
		}
		expectFacts(t, string(report), attempts())
	})
}
