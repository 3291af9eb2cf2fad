// Package peer runs real Redis and Valkey servers for tests and benchmarks.
//
// `make peers` installs them under $QUOIT_PEERS, by default .peers in the
// repository's root. A missing peer is an error, never a reason to skip a test.
package peer

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The servers, as Path, Start and StartIn name them.
const (
	Redis  = "redis-server"
	Redis7 = "redis7-server"
	Valkey = "valkey-server"
)

// Servers lists them all.
func Servers() []string { return []string{Redis, Redis7, Valkey} }

// Path finds a peer's program, such as "redis-cli" or "valkey-server". Those of
// Redis 7.0 go by names such as "redis7-check-rdb".
func Path(program string) (string, error) {
	root, err := installDir()
	if err != nil {
		return "", err
	}
	family, _, _ := strings.Cut(program, "-")
	path := filepath.Join(root, family, "bin", strings.Replace(program, "redis7-", "redis-", 1))
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not installed; run `make peers`: %w", program, err)
	}
	return path, nil
}

// BuildQuoit compiles Quoit into a folder, and returns the command that serves.
func BuildQuoit(dir string, buildFlags ...string) (command []string, err error) {
	binary := filepath.Join(dir, "quoit")
	args := slices.Concat([]string{"build", "-o", binary}, buildFlags, []string{"github.com/quoitdb/quoit/cmd/quoit"})
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building quoit: %w\n%s", err, out)
	}
	return []string{binary, "serve"}, nil
}

// Tool is Path for tests.
func Tool(t testing.TB, program string) string {
	t.Helper()
	path, err := Path(program)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func installDir() (string, error) {
	if dir := os.Getenv("QUOIT_PEERS"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, ".peers"), nil
		}
	}
	return "", errors.New("not inside the repository; set QUOIT_PEERS to where `make peers` installed the peers")
}

// Start runs an installed server, such as Redis, with extra
// settings such as "--maxclients", "10". The caller must stop it.
func Start(program string, settings ...string) (*Server, error) {
	path, err := Path(program)
	if err != nil {
		return nil, err
	}
	return Launch([]string{path}, settings...)
}

// StartRedis runs Redis until the test ends.
func StartRedis(t testing.TB, settings ...string) *Server {
	t.Helper()
	return startForTest(t, Redis, settings)
}

// StartValkey runs Valkey until the test ends.
func StartValkey(t testing.TB, settings ...string) *Server {
	t.Helper()
	return startForTest(t, Valkey, settings)
}

// StartRedis7 runs Redis 7.0 until the test ends.
func StartRedis7(t testing.TB, settings ...string) *Server {
	t.Helper()
	return startForTest(t, Redis7, settings)
}

// StartIn runs a server on the data in a folder, which Stop leaves as it is. It
// returns once the server has loaded that data.
func StartIn(t testing.TB, program, dir string, settings ...string) *Server {
	t.Helper()
	dir, err := filepath.Abs(dir)
	if err != nil {
		t.Fatal(err)
	}
	return startForTest(t, program, append([]string{"--dir", dir}, settings...))
}

func startForTest(t testing.TB, program string, settings []string) *Server {
	t.Helper()
	server, err := Start(program, settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}
