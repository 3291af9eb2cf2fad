package list

import (
	"fmt"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

func BenchmarkList(b *testing.B) {
	for _, count := range []int{8, 1_000_000} {
		_, tx := storetest.New(b)
		l, element := open(b, tx, "list"), numbered(0, 14)
		for range count {
			l.PushBack(element)
		}
		var w resp.Writer
		run := func(name string, op func(index int)) {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for index := 0; b.Loop(); index = (index + 611953) % count {
					w.Reset(w.Bytes())
					op(index)
				}
			})
		}
		run("push+pop", func(int) {
			l.Push(Front, element)
			w.Bulk(l.Peek(Back))
			l.Drop(Back, 1)
		})
		run("at", func(index int) { w.Bulk(l.At(index)) })
		run("range", func(int) { l.Reply(&w, Front, 0, min(count, 100)) })
	}
}
