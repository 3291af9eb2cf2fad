package persist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/quoitdb/quoit/internal/disk"
)

// ledger is what Quoit knows of how a log stands to the dumps beside it. Its file, in
// the log's folder, is also what marks the log as Quoit's:
//
//	quoit-ledger 1 <CRC-32 of the rest, in hex>
//	<the ledger, as JSON>
//
// Its facts are about fingerprints, so they stay true when the files are copied.
type ledger struct {
	// Superseded are dumps that hold no write which the log lacks, oldest first. A dump
	// is entered before it gets its name. One with no fingerprint only pairs the log
	// with that name.
	Superseded []namedDump
	// In Level, the dump and the log hold the same data. In Ahead, the dump holds all of
	// the log's and perhaps more.
	Level, Ahead pair
	// Closed is the log as Quoit closed it, and empty while it is open. If the
	// log differs from it, something else has written there.
	Closed fingerprint
	Stamp  stamp
	// HadManifest tells a log that has lost its manifest from one that never began.
	HadManifest bool
}

// stamp holds two modification times. If the dump's has changed and the manifest's has
// not, the folder has not been copied, but the dump has been put back from a copy.
type stamp struct {
	Dump               namedDump
	DumpNs, ManifestNs int64
}

type pair struct{ Dump, Log fingerprint }

type namedDump struct {
	// Name is bytes, since JSON would spoil a string that is not UTF-8.
	Name  []byte
	Print fingerprint
}

func (d namedDump) is(name string, dump fingerprint) bool {
	return string(d.Name) == name && d.Print == dump
}

const (
	ledgerHeading = "quoit-ledger 1 %08x\n"
	// maxSuperseded bounds the ledger of a server whose dbfilename keeps changing.
	maxSuperseded  = 64
	maxLedgerBytes = 1 << 20
)

var errLedgerUnreadable = errors.New("it is damaged, or from a later version")

// readLedger returns nil if there is none.
func readLedger(fsys disk.FS, path string) (*ledger, error) {
	f, err := fsys.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxLedgerBytes))
	if err != nil {
		return nil, err
	}
	var l ledger
	if _, body, _ := bytes.Cut(text, []byte("\n")); !bytes.Equal(text, sealLedger(body)) || json.Unmarshal(body, &l) != nil {
		return nil, errLedgerUnreadable
	}
	return &l, nil
}

func sealLedger(body []byte) []byte {
	return append(fmt.Appendf(nil, ledgerHeading, crc32.ChecksumIEEE(body)), body...)
}

func (l *ledger) write(fsys disk.FS, path string) error {
	body, err := json.Marshal(l)
	if err != nil {
		return err
	}
	// Needing no space lets a server that crashed on a full disk start again.
	if old, _ := readLedger(fsys, path); reflect.DeepEqual(old, l) {
		return fsys.SyncDir(filepath.Dir(path))
	}
	return disk.Replace(fsys, path, func(w io.Writer) error {
		_, err := w.Write(sealLedger(append(body, '\n')))
		return err
	})
}

func (l *ledger) pairsWith(name string) bool {
	return slices.ContainsFunc(l.Superseded, func(d namedDump) bool { return string(d.Name) == name })
}

func (l *ledger) supersedes(name string, dump fingerprint) bool {
	return slices.ContainsFunc(l.Superseded, func(d namedDump) bool { return d.is(name, dump) })
}

// supersede makes the given dumps the only ones that are known under a name.
func (l *ledger) supersede(name string, dumps ...fingerprint) {
	l.Superseded = slices.DeleteFunc(l.Superseded, func(d namedDump) bool { return string(d.Name) == name })
	for _, dump := range dumps {
		l.Superseded = append(l.Superseded, namedDump{[]byte(name), dump})
	}
	l.Superseded = l.Superseded[max(len(l.Superseded)-maxSuperseded, 0):]
}
