package aof

import (
	"bytes"
	"slices"
	"testing"

	"github.com/quoitdb/quoit/internal/disk/disktest"
)

const sworn = "sworn"

// swornFile returns the file of a crashed writer whose last group has some transactions,
// and how many came before that.
func swornFile(t *testing.T, transactions int) (file []byte, earlier int) {
	s, fsys := newServer(t, Settings{Oath: sworn})
	s.write(4)
	earlier = s.count()
	s.write(transactions)
	return fsys.Files()[firstIncr], earlier
}

func oathOf(file []byte) (oath string, count int) {
	l, _ := load(layoutOn(withIncrs(file)), func(o *ReadOptions) { o.MaxCorruptTailBytes = int64(len(file)) })
	return l.report.Oath, l.count
}

func TestOathOutlivesAnUnfinishedWrite(t *testing.T) {
	const beyondZeroedSpace = 1500
	for name, transactions := range map[string]int{"small": 40, "large": beyondZeroedSpace} {
		bubble(t, name, func(t *testing.T) {
			file, earlier := swornFile(t, transactions)
			from := bytes.Index(file, []byte("$1\r\n5\r\n")) &^ (sectorBytes - 1)
			end := len(bytes.TrimRight(file, "\x00"))
			for at := from + sectorBytes; at < end+sectorBytes; at += sectorBytes * (1 + transactions/40) {
				torn := slices.Clone(file)
				clear(torn[min(at, end):])
				if oath, count := oathOf(torn); oath != sworn || count < earlier {
					t.Fatalf("written up to %d of %d, it has the oath %q and %d transactions", at, end, oath, count)
				}
			}
			if oath, _ := oathOf(file); oath != sworn {
				t.Fatal("the whole write has ended the oath")
			}
		})
	}
}

func TestOathEndsWithALoss(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		file, _ := swornFile(t, 6)
		end := len(bytes.TrimRight(file, "\x00"))
		for at := end; at > 0; at -= 17 {
			if oath, _ := oathOf(file[:at]); oath != "" {
				t.Fatalf("cut at %d of %d, it keeps its oath", at, end)
			}
		}
		last := bytes.LastIndex(file, []byte("*3\r\n"))
		if oath, _ := oathOf(slices.Concat(file[:last], file[end:])); oath != "" {
			t.Error("without its last command, it keeps its oath")
		}
		if oath, _ := oathOf(slices.Concat(file[:end-3], []byte("x"), file[end-2:])); oath != "" {
			t.Error("with a wrong byte, it keeps its oath")
		}
	})
}

func TestOathIsTrueAfterAnyCrash(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		s, fsys := newServer(t, Settings{Oath: sworn})
		fsys.Inject(func(op disktest.Op) error {
			for i, loss := range disktest.Losses() {
				l, err := load(layoutOn(fsys.Restart(loss, uint64(op.Number+i))))
				if err != nil || l.report.Oath != "" && l.count < s.released() {
					t.Errorf("a crash before %v, losing %s, kept %d transactions of %d: %v", op, loss, l.count, s.released(), err)
				}
			}
			return nil
		})
		life(s)
		s.write(300) // beyond the zeroed space
		s.writer.Configure(Settings{Oath: sworn, Policy: Never})
		s.write(3)
		s.writer.Configure(Settings{Oath: sworn})
		s.write(3)
		fsys.Inject(nil)
		must(t, s.writer.Close(""))
		if l, _ := load(layoutOn(fsys)); l.report.Oath != "" {
			t.Error("a log that has been turned off keeps its oath")
		}
	})
}
