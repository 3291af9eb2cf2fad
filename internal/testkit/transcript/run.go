package transcript

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
)

// Run checks every *.txt in a folder, in subtests named like "getdel/resp3" and
// "getdel/resp3-redis".
func Run(t *testing.T, dir string, start testkit.Starter) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.txt"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts in %s (%v)", dir, err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			s, err := load(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, protocol := range []int{2, 3} {
				name := fmt.Sprint("resp", protocol)
				t.Run(name, func(t *testing.T) { s.check(t, start, protocol) })
				if checkRecordings {
					t.Run(name+"-redis", func(t *testing.T) { s.checkRecording(t, protocol) })
				}
			}
		})
	}
}

func (s *script) check(t testing.TB, start testkit.Starter, protocol int) {
	subject := dataset.StartSubject(t, start)
	on := target{
		addr:    subject.Addr,
		control: subject.Control,
		advance: subject.Advance,
		journal: func() ([]byte, error) { return subject.Journal(), nil },
	}
	if err := s.play(on, protocol, s.verifier(t, protocol)); err != nil {
		t.Fatal(err)
	}
	if err := subject.CheckReplay(); err != nil {
		t.Errorf("%s: %v", s.path, err)
	}
}

func (s *script) checkRecording(t testing.TB, protocol int) {
	if err := s.playOnRedis(protocol, s.verifier(t, protocol)); err != nil {
		t.Fatal(err)
	}
}

// verifier reports each outcome that is not the recorded one.
func (s *script) verifier(t testing.TB, protocol int) func(*step, outcome) {
	return func(st *step, got outcome) {
		if want := st.wantReply(protocol); !st.rule.Match(want, got.reply) {
			t.Errorf("%s:%d: %s\n%s", s.path, st.line, st.source, dataset.Contrast(want, got.reply))
		}
		if !slices.Equal(st.journal, got.journal) {
			contrast := dataset.Contrast(strings.Join(st.journal, "; "), strings.Join(got.journal, "; "))
			t.Errorf("%s:%d: the journal of %s\n%s", s.path, st.line, st.source, contrast)
		}
	}
}
