//go:build interop

package scripting_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestDumpsPassBothWays(t *testing.T) {
	quoit, redis := connect(t), client.Connect(t, peer.StartRedis(t).Addr)
	sizes := []int{0, 100, 20_000}
	for _, size := range sizes {
		source := fmt.Sprintf("#!lua name=l%d\nredis.register_function('f%[1]d', function() return #'%s' end)", size, strings.Repeat("ab", size/2))
		redis.Expect(fmt.Sprintf(`"l%d"`, size), "FUNCTION", "LOAD", source)
	}
	for _, way := range [][2]*client.Client{{redis, quoit}, {quoit, redis}} {
		from, to := way[0], way[1]
		to.Expect("OK", "FUNCTION", "FLUSH")
		to.Expect("OK", "FUNCTION", "RESTORE", from.Do("FUNCTION", "DUMP").Text)
		for _, size := range sizes {
			to.Expect(fmt.Sprint("(integer) ", size), "FCALL", fmt.Sprint("f", size), "0")
		}
	}
}
