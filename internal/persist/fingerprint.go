package persist

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/quoitdb/quoit/internal/disk"
)

// fingerprint identifies the contents of a dump or a log, wherever it has been copied
// to. The empty one stands for no file.
//
// It covers only each file's length and its two ends, which is enough: a dump starts
// with the time of its cut and ends with a checksum, and a log only grows. Zeroes at the
// end are left out, since a log has them while it is open.
type fingerprint string

const (
	endBytes      = 4 << 10
	zeroScanBytes = 64 << 10
)

// fingerprintOf fails if any of the files is missing.
func fingerprintOf(fsys disk.FS, paths ...string) (fingerprint, error) {
	hash := sha256.New()
	for _, path := range paths {
		if err := hashEnds(hash, fsys, path); err != nil {
			return "", err
		}
	}
	return fingerprint(hex.EncodeToString(hash.Sum(nil)[:16])), nil
}

func hashEnds(hash io.Writer, fsys disk.FS, path string) error {
	f, err := fsys.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	size, err := sizeWithoutZeroes(f)
	if err != nil {
		return err
	}
	n := min(size, endBytes)
	head, tail := io.NewSectionReader(f, 0, n), io.NewSectionReader(f, size-n, n)
	_, err = io.Copy(hash, io.MultiReader(bytes.NewReader(fmt.Appendln(nil, size)), head, tail))
	return err
}

func sizeWithoutZeroes(f disk.File) (int64, error) {
	end, err := f.Size()
	if err != nil {
		return 0, err
	}
	for buffer := make([]byte, zeroScanBytes); end > 0; {
		start := max(end-zeroScanBytes, 0)
		block := buffer[:end-start]
		if n, err := f.ReadAt(block, start); n < len(block) {
			return 0, err
		}
		if end = start + int64(len(bytes.TrimRight(block, "\x00"))); end > start {
			break
		}
	}
	return end, nil
}
