package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/quoitdb/quoit/internal/importer"
	"github.com/quoitdb/quoit/internal/remote"
)

type importCommand struct {
	Source string `arg:"" help:"A server or any node of a cluster, as host:port or redis[s]://[user:password@]host[:port]; or a dump file."`
	Target string `arg:"" help:"A server or any node of a cluster."`

	Replace     bool   `help:"Overwrite keys and libraries that the target has."`
	Follow      bool   `help:"Keep applying the source's writes. Ctrl-C or SIGTERM cuts over, and a second abandons."`
	Verify      bool   `help:"Compare the two at the end. The exit status is 1 if they differ."`
	VerifyOnly  bool   `help:"Compare the two, and copy nothing."`
	IgnoreExtra bool   `help:"In comparing, allow keys that only the target has."`
	TempDir     string `placeholder:"DIR" help:"Where to keep the dump and the stream meanwhile. The default is the system's."`

	SourceAccess remote.Access `embed:"" prefix:"source-" envprefix:"QUOIT_SOURCE_" group:"Reaching the source"`
	TargetAccess remote.Access `embed:"" prefix:"target-" envprefix:"QUOIT_TARGET_" group:"Reaching the target"`
}

func (c *importCommand) Run(ctx context.Context) (err error) {
	o := importer.Options{Replace: c.Replace, Follow: c.Follow, Verify: c.Verify, VerifyOnly: c.VerifyOnly, IgnoreExtra: c.IgnoreExtra, TempDir: c.TempDir}
	if o.Source, err = importer.ParseEndpoint(c.Source, c.SourceAccess); err != nil {
		return fmt.Errorf("the source: %w", err)
	}
	if o.Target, err = importer.ParseEndpoint(c.Target, c.TargetAccess); err != nil {
		return fmt.Errorf("the target: %w", err)
	}
	if !c.Follow {
		return importer.Run(ctx, o, os.Stdout)
	}
	// The first signal ends ctx, which is the cut-over. Only the second abandons the import.
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	defer signal.Stop(signals)
	running, abandon := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abandon(nil)
	go func() {
		for range cap(signals) {
			select {
			case <-signals:
			case <-running.Done():
			}
		}
		abandon(errors.New("abandoned"))
	}()
	o.CutOver = ctx.Done()
	return importer.Run(running, o, os.Stdout)
}
