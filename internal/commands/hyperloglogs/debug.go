package hyperloglogs

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/hyperloglogs/hll"
	"github.com/quoitdb/quoit/internal/store"
)

func selfTest(c *command.Call) error {
	c.Reply.OK()
	return hll.SelfTest(c.Tx.Rand(), c.Tx.Step)
}

func (f *family) debug(c *command.Call) error {
	word := c.Args[1]
	if command.Is(word, "simd") {
		return f.switchVectors(c)
	}
	e, err := c.Tx.Write(c.Args[2], store.String, store.EventSilent)
	if err != nil {
		return err
	}
	if !e.Exists() {
		return command.Error("ERR The specified key does not exist")
	}
	counter, err := hll.Open(e)
	if err != nil {
		return err
	}
	switch dense := counter.Dense(); {
	case command.Is(word, "getreg"):
		return listRegisters(c, counter)
	case command.Is(word, "todense"):
		c.Reply.Flag(!dense)
		return counter.MakeDense()
	case command.Is(word, "decode") && dense:
		return command.Error("ERR HLL encoding is not sparse")
	case command.Is(word, "decode"):
		c.Reply.Bulk(counter.Describe())
	case command.Is(word, "encoding") && dense:
		c.Reply.Status("dense")
	case command.Is(word, "encoding"):
		c.Reply.Status("sparse")
	default:
		return command.Errorf("ERR Unknown PFDEBUG subcommand '%s'", word)
	}
	return nil
}

func (f *family) switchVectors(c *command.Call) error {
	switch {
	case command.Is(c.Args[2], "on"):
		f.portable.Store(false)
		c.Reply.Status("enabled")
	case command.Is(c.Args[2], "off"):
		f.portable.Store(true)
		c.Reply.Status("disabled")
	default:
		return command.Error("ERR Argument must be ON or OFF")
	}
	return nil
}

// listRegisters leaves the counter dense, as in Redis.
func listRegisters(c *command.Call, counter hll.Counter) error {
	var u hll.Union
	if err := u.Include(counter); err != nil {
		return err
	}
	c.Reply.Array(hll.Registers)
	for _, value := range &u.Values {
		c.Reply.Int(int(value))
	}
	return counter.MakeDense()
}
