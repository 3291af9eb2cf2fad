package cli

import (
	"context"
	"os"

	"github.com/quoitdb/quoit/internal/check"
)

type checkCommand struct {
	File      string `arg:"" help:"A dump, a log in one file, a log's manifest, or the folder that holds that."`
	Repair    string `placeholder:"DEST" help:"Copy a log, up to the last whole transaction before its damage, to a path that does not exist."`
	Largest   uint16 `default:"10" help:"How many of the largest keys to list."`
	Databases int    `default:"1024" help:"How many databases to allow."`
}

func (c checkCommand) Run(ctx context.Context) error {
	return check.Run(ctx, c.File, os.Stdout, check.Options{RepairTo: c.Repair, LargestKeys: int(c.Largest), Databases: c.Databases})
}
