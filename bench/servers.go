//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const quoit = "quoit"

// contender is a server to measure, with the command that runs it on the servers' core.
type contender struct {
	name    string
	command []string
	// onAllCores is the command that lets it use the load's core too, and onLoadCore only that.
	onAllCores, onLoadCore []string
	// persistence is the settings that say what it writes to disk.
	persistence []string
}

// start leaves a server at its defaults, but for its persistence and the given settings.
func (c contender) start(settings ...string) (*peer.Server, error) {
	return peer.LaunchFresh(c.command, slices.Concat(c.persistence, settings)...)
}

func (c contender) isPeer() bool { return c.name != quoit && !filepath.IsAbs(c.name) }

// prepareContenders builds or finds each server, then moves this process to a core of its own.
func prepareContenders(names []string, buildDir string) ([]contender, error) {
	cpus, err := allowedCPUs()
	if err != nil {
		return nil, err
	}
	serverCPU, loadCPU := cpus[len(cpus)-1], cpus[0]
	var contenders []contender
	for _, name := range names {
		command, err := serverCommand(name, buildDir)
		if err != nil {
			return nil, err
		}
		contenders = append(contenders, contender{
			name: name, persistence: peer.NoPersistence(),
			command:    append([]string{"taskset", "-c", serverCPU}, command...),
			onLoadCore: append([]string{"taskset", "-c", loadCPU}, command...),
			onAllCores: append([]string{"taskset", "-c", strings.Join(cpus, ",")}, command...),
		})
	}
	if out, err := exec.Command("taskset", "-a", "-p", "-c", loadCPU, strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("taskset: %w\n%s", err, out)
	}
	// Left to follow the one core, Go would queue the client that times stalls behind the load.
	runtime.GOMAXPROCS(2)
	return contenders, nil
}

func serverCommand(name, buildDir string) ([]string, error) {
	switch name {
	case quoit:
		return peer.BuildQuoit(buildDir)
	case "redis", "valkey":
		path, err := peer.Path(name + "-server")
		return []string{path}, err
	default:
		if filepath.IsAbs(name) {
			return []string{name, "serve"}, nil
		}
		return nil, fmt.Errorf("unknown server %q: want quoit, redis, valkey or the absolute path of a build of quoit", name)
	}
}

// allowedCPUs returns the two or more that this process may use.
func allowedCPUs() ([]string, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, err
	}
	var cpus []string
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
	}
	if len(cpus) < 2 {
		return nil, errors.New("two cores are needed: one for the server and one for the load")
	}
	return cpus, nil
}

// cpuTime reads the scheduler's nanosecond count for all of a process's threads.
func cpuTime(pid int) (time.Duration, error) {
	// This is the id that clock_getcpuclockid(3) returns.
	const schedulerClock = 2
	var spent unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &spent)
	return time.Duration(spent.Nano()), err
}

func residentBytes(pid int) (int, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, err
	}
	var mappedPages, residentPages int
	_, err = fmt.Sscan(string(statm), &mappedPages, &residentPages)
	return residentPages * os.Getpagesize(), err
}
