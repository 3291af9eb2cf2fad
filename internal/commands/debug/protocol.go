package debug

import (
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/glob"
	"github.com/quoitdb/quoit/internal/resp"
)

func protocol(c *command.Call) error {
	switch w, name := c.Reply, strings.ToLower(string(c.Args[2])); name {
	case "string":
		w.BulkString("Hello World")
	case "integer":
		w.Int(12345)
	case "double":
		w.Double(3.141)
	case "bignum":
		w.BigNumber("1234567999999999999999999999999999999")
	case "null":
		w.Null()
	case "array":
		w.Array(3)
		w.Raw([]byte(":0\r\n:1\r\n:2\r\n"))
	case "set":
		w.Set(3)
		w.Raw([]byte(":0\r\n:1\r\n:2\r\n"))
	case "map":
		w.Map(3)
		for i := range 3 {
			w.Int(i)
			w.Bool(i == 1)
		}
	case "attrib":
		if w.RESP3 {
			w.Raw([]byte("|1\r\n$14\r\nkey-popularity\r\n*2\r\n$7\r\nkey:123\r\n:90\r\n"))
		}
		w.BulkString("Some real reply following the attribute")
	case "push":
		return writePush(w)
	case "verbatim":
		w.Verbatim("This is a verbatim\nstring")
	case "true", "false":
		w.Bool(name == "true")
	default:
		return command.Error("ERR Wrong protocol type name. Please use one of the following: " +
			"string|integer|double|bignum|null|array|set|map|attrib|push|verbatim|true|false")
	}
	return nil
}

func writePush(w *resp.Writer) error {
	if !w.RESP3 {
		return command.Error("ERR RESP2 is not supported by this command")
	}
	w.BulkString("Some real reply following the push reply")
	w.Push(2)
	w.BulkString("server-cpu-usage")
	w.Int(42)
	return nil
}

func matchRandomly(c *command.Call) error {
	const rounds, maxBytes, alphabet = 100_000, 32, `ab*?[]^-\`
	draw := func(dst []byte) []byte {
		for range c.Tx.Rand().IntN(maxBytes) {
			dst = append(dst, alphabet[c.Tx.Rand().IntN(len(alphabet))])
		}
		return dst
	}
	var pattern, text [maxBytes]byte
	for range rounds {
		glob.Match(draw(pattern[:0]), draw(text[:0]), false)
		c.Tx.Step()
	}
	c.Reply.Status("Apparently Redis did not crash: test passed")
	return nil
}
