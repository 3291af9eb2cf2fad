// Package client is a raw RESP connection for tests and benchmarks. It retries
// and interprets nothing, and every wait has a deadline.
//
// Conn returns errors; Client wraps it to fail a test instead. An error reply
// is a value like any other. Neither is safe for concurrent use.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/resp"
)

// Timeout bounds each wait. It is long because reaching it always means failure.
const Timeout = 30 * time.Second

// Conn is a connection to a server.
type Conn struct{ *remote.Conn }

// Dial connects to a TCP address or, if it starts with a slash, a Unix socket.
func Dial(addr string) (*Conn, error) {
	options := remote.Options{Unix: strings.HasPrefix(addr, "/"), Timeout: Timeout, MaxReplyBytes: math.MaxInt64}
	conn, err := remote.Dial(context.Background(), addr, options)
	if err != nil {
		return nil, err
	}
	return &Conn{conn}, nil
}

// HangUp closes the connection and waits until the server has closed its end too.
func (c *Conn) HangUp() error {
	defer c.Close()
	if c.CloseWrite() == nil {
		if _, err := io.Copy(io.Discard, c.Reader); errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	return nil
}

// InfoInt returns a numeric field from a section of INFO.
func (c *Conn) InfoInt(section, field string) (int64, error) {
	reply, err := c.Do("INFO", section)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(reply.Text) {
		if number, ok := strings.CutPrefix(line, field+":"); ok {
			return strconv.ParseInt(strings.TrimSpace(number), 10, 64)
		}
	}
	return 0, fmt.Errorf("INFO %s has no %s: %s", section, field, reply)
}

// AwaitFiles waits until no save or rewrite is running or scheduled, and fails if the last one did.
func (c *Conn) AwaitFiles() error {
	busy := regexp.MustCompile(`(?m)^(rdb_bgsave_in_progress|aof_rewrite_in_progress|aof_rewrite_scheduled):1`)
	return Poll("the server to finish its files", func() (bool, error) {
		info, err := c.Call(resp.KindBulk, "INFO", "persistence")
		if err == nil && strings.Contains(info.Text, "_status:err") {
			err = errors.New(info.Text)
		}
		return !busy.MatchString(info.Text), err
	})
}

// Format spells a command as one would type it, quoting only where needed.
func Format(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = resp.Value{Kind: resp.KindBulk, Text: arg}.String()
		if arg != "" && len(words[i]) == len(arg)+2 && !strings.ContainsAny(arg, " '") {
			words[i] = arg
		}
	}
	return strings.Join(words, " ")
}

// Strings returns the text of each of an aggregate's elements, or of a lone string.
func Strings(v resp.Value) []string {
	if v.Kind == resp.KindBulk {
		return []string{v.Text}
	}
	texts := make([]string, len(v.Elems))
	for i, elem := range v.Elems {
		texts[i] = elem.Text
	}
	return texts
}
