//go:build interop

package number_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestScoresPrintAsInRedis(t *testing.T) {
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	r := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		add, read := []string{"ZADD", "z"}, []string{"ZMSCORE", "z"}
		var scores []float64
		for i := range 5000 {
			f := [...]float64{
				math.Float64frombits(r.Uint64N(0x7ff << 52)),
				-r.Float64() * math.Pow10(r.IntN(40)-12),
				float64(r.IntN(1e6)) * math.Pow10(r.IntN(40)-15),
				math.Ldexp(1, r.IntN(2098)-1074),
			}[i%4]
			scores, add, read = append(scores, f), append(add, fmt.Sprint(f), fmt.Sprint(i)), append(read, fmt.Sprint(i))
		}
		redis.Do(add...)
		want := client.Strings(redis.Do(read...))
		for i, f := range scores {
			if got := number.AppendFloat(nil, f); string(got) != want[i] {
				t.Fatalf("%v prints as %s, want %s", f, got, want[i])
			}
		}
	}
}

// This needs an amd64 Redis; elsewhere its long double has another width.
func TestSumsAreRedis(t *testing.T) {
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	r := rand.New(rand.NewPCG(1, 2))
	stored := []byte("0")
	for i := range 20000 {
		step := fmt.Sprintf("%d.%de%d", r.Int64N(2000)-1000, r.Uint64()>>r.IntN(64), r.IntN(50)-30)
		if i%10 == 0 {
			redis.Do("DEL", "n")
			stored = []byte("0")
		}
		x, _ := number.ParseLong(stored)
		y, _ := number.ParseLong([]byte(step))
		stored = x.Add(y).Append(nil)
		if want := redis.Do("INCRBYFLOAT", "n", step).Text; string(stored) != want {
			t.Fatalf("%s + %s = %s, want %s", x.Append(nil), step, stored, want)
		}
	}
}
