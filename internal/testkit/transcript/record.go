package transcript

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// Record rewrites a file with Redis's replies and journal.
func Record(path string) error {
	s, err := load(path)
	if err != nil {
		return err
	}
	err = s.playOnRedis(2, func(st *step, got outcome) {
		st.reply, st.reply3, st.journal = got.reply, "", got.journal
	})
	if err != nil {
		return err
	}
	err = s.playOnRedis(3, func(st *step, got outcome) {
		if !st.rule.Match(st.wantReply(3), got.reply) {
			st.reply3 = got.reply
		}
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(s.String()), 0o644)
}

// wantReply returns the reply that the file expects in a protocol.
func (s *step) wantReply(protocol int) string {
	switch {
	case protocol == 2:
		return s.reply
	case s.reply3 != "":
		return s.reply3
	default:
		return strings.NewReplacer("(nil)", "(null)", "(nil array)", "(null)").Replace(s.reply)
	}
}

func (s *script) playOnRedis(protocol int, observe func(*step, outcome)) error {
	server, err := peer.Start("redis-server")
	if err != nil {
		return err
	}
	defer server.Stop()
	control, err := client.Dial(server.Addr)
	if err != nil {
		return err
	}
	defer control.Close()
	redis := target{addr: server.Addr, control: control, advance: time.Sleep}
	// A replica shows in INFO and CLIENT LIST, so attach one only where it is needed.
	if slices.ContainsFunc(s.steps, func(st *step) bool { return st.journal != nil }) {
		stream, err := server.Follow()
		if err != nil {
			return err
		}
		defer stream.Close()
		redis.journal = stream.Bytes
	}
	return s.play(redis, protocol, observe)
}
