package replication

import (
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/replication"
	"github.com/quoitdb/quoit/internal/replication/upstream"
)

func (f family) replConf(c *command.Call) error {
	if len(c.Args)%2 == 0 {
		return command.ErrSyntax
	}
	for args := c.Args[1:]; len(args) > 0; args = args[2:] {
		switch {
		case command.Is(args[0], "ack"):
			f.ack(c.Client, args)
			return nil // neither this nor the next has a reply
		case command.Is(args[0], "getack"):
			return nil
		case command.Is(args[0], upstream.ExtensionOption):
			return f.extend(c, args)
		}
		if err := noteWish(f.Wishes(c.Client), args[0], args[1]); err != nil {
			return err
		}
	}
	c.Reply.OK()
	return nil
}

func (f family) ack(client *command.Client, args [][]byte) {
	offset, ok := number.ParseInt(args[1])
	syncedOffset := int64(upstream.NotSynced)
	if ok && len(args) >= 4 && command.Is(args[2], "fack") {
		syncedOffset, ok = number.ParseInt(args[3])
	}
	if ok {
		f.Ack(client, offset, syncedOffset)
	}
}

// extend accepts Quoit's extension. Options that a later version adds are ignored.
func (f family) extend(c *command.Call, args [][]byte) error {
	if len(args) < 4 || !command.Is(args[2], upstream.IncarnationOption) || !upstream.IsID(string(args[3])) {
		return command.ErrSyntax
	}
	wishes := f.Wishes(c.Client)
	wishes.RefusesCopy = len(args) >= 6 && command.Is(args[4], upstream.CopyOption) && command.Is(args[5], "no")
	c.Reply.BulkString(f.Extend(wishes, string(args[3])).Text())
	return nil
}

func noteWish(w *replication.Wishes, option, value []byte) (err error) {
	var flag int64
	switch strings.ToLower(string(option)) {
	case "listening-port":
		w.Port, err = command.Int(value)
	case "ip-address":
		if len(value) > maxHostBytes {
			return command.Errorf("ERR REPLCONF ip-address provided by replica instance is too long: %d bytes", len(value))
		} else if !isHost(value) {
			return command.Error("ERR REPLCONF ip-address provided by replica instance is not an address")
		}
		w.IP = string(value)
	case "capa":
		w.MarkedDump = w.MarkedDump || command.Is(value, "eof")
		w.NewIDs = w.NewIDs || command.Is(value, "psync2")
	case "rdb-only":
		flag, err = command.IntBetween(value, 0, 1)
		w.DumpOnly = flag == 1
	case "rdb-no-compress":
		flag, err = command.IntBetween(value, 0, 1)
		w.Uncompressed = flag == 1
	case "rdb-no-checksum": // one does no harm
		_, err = command.IntBetween(value, 0, 1)
	case "rdb-filter-only":
		w.NoKeys, w.NoFunctions = true, true
		for filter := range strings.FieldsSeq(string(value)) {
			if w.NoFunctions = false; !strings.EqualFold(filter, "functions") {
				return command.Errorf("ERR Unsupported rdb-filter-only option: %.128s", filter)
			}
		}
	default:
		err = command.Errorf("ERR Unrecognized REPLCONF option: %.128s", option)
	}
	return err
}
