//go:build interop

package differential

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/generate"
)

func TestFamilies(t *testing.T) {
	for _, f := range generate.Families() {
		t.Run(f.Name, func(t *testing.T) { differ.Run(t, embedded.Start, f.Generators...) })
	}
}

// TestMixed lets each family meet the others' values.
func TestMixed(t *testing.T) { differ.Run(t, embedded.Start, generate.Mix()...) }
