package cluster_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/transcript"
)

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata", embedded.Start) }
