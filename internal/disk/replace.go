package disk

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
)

// ErrUnsettled marks a failure of Replace's last step, the sync of the folder. The
// new file is in place, but a power cut may bring the old one back.
var ErrUnsettled = errors.New("the file was replaced, but not durably")

// TempPrefix starts the name under which Replace writes a file. The name is
// otherwise the final one, so a retry reuses what a crash left behind.
const TempPrefix = "temp-"

// syncStepBytes bounds what Replace leaves unsynced, and so how long a sync of
// the log can queue behind it.
const syncStepBytes = 4 << 20

// Replace gives path the bytes that fill writes, durably and atomically: whatever
// fails or crashes, path is either as it was or whole. The writer is not buffered.
//
// After an error path is as it was, unless the error matches ErrUnsettled.
func Replace(fsys FS, path string, fill func(w io.Writer) error) error {
	dir := filepath.Dir(path)
	temp := filepath.Join(dir, TempPrefix+filepath.Base(path))
	f, err := fsys.Create(temp)
	if err != nil {
		return err
	}
	if err = fill(&steadyWriter{file: f}); err == nil {
		err = f.Sync()
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = fsys.Rename(temp, path)
	}
	if err != nil {
		_ = fsys.Remove(temp) // At worst it stays until the next attempt.
		return err
	}
	if err := fsys.SyncDir(dir); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsettled, err)
	}
	return nil
}

// steadyWriter appends to a file, and syncs at each multiple of syncStepBytes.
type steadyWriter struct {
	file   File
	offset int64
}

func (w *steadyWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		room := int(syncStepBytes - w.offset%syncStepBytes)
		var n int
		n, err = w.file.WriteAt(p[written:min(len(p), written+room)], w.offset)
		written, w.offset = written+n, w.offset+int64(n)
		if err == nil && n == room {
			err = w.file.Sync()
		}
	}
	return written, err
}
