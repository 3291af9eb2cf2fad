// Command quoit is a drop-in replacement for redis-server.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/quoitdb/quoit/internal/cli"
)

func main() {
	// Like Redis, the server outlives its terminal and a closed log pipe.
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := cli.Run(ctx, os.Args)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "quoit:", err)
		os.Exit(1)
	}
}
