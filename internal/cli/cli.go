// Package cli is the command line: what operators type, and what a server does as
// a process rather than as a library.
package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/alecthomas/kong"

	"github.com/quoitdb/quoit/internal/version"
)

type commands struct {
	Serve   serveCommand     `cmd:"" passthrough:"" help:"Run a server. It takes what redis-server takes: [redis.conf] [--setting value ...]."`
	Cluster clusterCommand   `cmd:"" help:"Run a cluster on this machine, or manage one."`
	Check   checkCommand     `cmd:"" help:"Verify and summarise a dump or a log. The exit status is 1 if it is damaged."`
	Import  importCommand    `cmd:"" help:"Copy a server, a cluster or a dump into a server or a cluster."`
	Version kong.VersionFlag `short:"v" help:"Print the version."`
}

// versionLine starts as redis-server's does, since scripts read it.
func versionLine() string {
	return fmt.Sprintf("Redis server v=%s quoit=%s", version.Redis, version.Quoit)
}

// Run carries out a command line, whose first word is the program's name. A
// server takes SIGINT and SIGTERM for itself, since its settings say what each does.
func Run(ctx context.Context, argv []string) error {
	args := argv[1:]
	if filepath.Base(argv[0]) == "redis-server" {
		args = append([]string{"serve"}, args...)
	} else if len(args) == 0 {
		args = []string{"--help"}
	}
	parser, err := kong.New(&commands{},
		kong.Name("quoit"), kong.Description("A drop-in replacement for Redis."),
		kong.Vars{"version": versionLine()}, kong.BindTo(ctx, (*context.Context)(nil)))
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if err != nil {
		// The parser repeats an argument that it did not expect, which may be a URL with a password.
		return fmt.Errorf("%s; see quoit --help", regexp.MustCompile(`://.*@`).ReplaceAllString(err.Error(), "://...@"))
	}
	return command.Run()
}
