//go:build interop

package strings_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestDelIfEqOnValkey(t *testing.T) { checkDelIfEq(t, peer.StartValkey(t).Addr) }
