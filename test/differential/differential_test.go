//go:build interop

package differential

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

type family struct {
	name       string
	generators []differ.Generator
}

func families() []family {
	return []family{
		{"databases", databaseGenerators()},
		{"strings", stringGenerators()},
		{"keys", keyGenerators()},
		{"hashes", hashGenerators()},
		{"sets", setGenerators()},
		{"lists", listGenerators()},
		{"zsets", zsetGenerators()},
		{"streams", streamGenerators()},
		{"bitmaps", bitmapGenerators()},
		{"hyperloglogs", hyperLogLogGenerators()},
		{"geo", geoGenerators()},
	}
}

func TestFamilies(t *testing.T) {
	for _, f := range families() {
		t.Run(f.name, func(t *testing.T) { differ.Run(t, embedded.Start, f.generators...) })
	}
}

// TestMixed lets each family meet the others' values.
func TestMixed(t *testing.T) {
	var all []differ.Generator
	for _, f := range families() {
		all = append(all, f.generators...)
	}
	differ.Run(t, embedded.Start, all...)
}
