package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxIncludeDepth    = 16
	maxCumulativeWords = 256
	maxReadBytes       = 16 << 20 // of all files together
	// minFileBytes is what even an empty file counts for, so that files which
	// each include the next many times soon reach maxReadBytes.
	minFileBytes = 1 << 10
)

// include reads a file, or all that a pattern matches. As in Redis, a relative
// path starts from dir as it stands at that line.
func (l *loader) include(pattern string) error {
	if len(l.open) >= maxIncludeDepth {
		return fmt.Errorf("includes are nested more than %d deep", maxIncludeDepth)
	}
	dir := l.value(l.config.cell("dir")).text
	if !strings.ContainsAny(pattern, "*?[") {
		return l.readFile(within(dir, pattern))
	}
	literalDir := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(dir)
	paths, err := filepath.Glob(within(literalDir, pattern))
	if err != nil {
		return err
	}
	isDotFile := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	for _, path := range paths {
		// Like a shell, pass over the hidden files that editors leave behind.
		if isDotFile(path) && !isDotFile(pattern) {
			continue
		}
		if err := l.readFile(path); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(l.open, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
		return fmt.Errorf("%s includes itself", path)
	}
	l.open = append(l.open, info)
	err = l.stream(path, f)
	l.open = l.open[:len(l.open)-1]
	return err
}

func (l *loader) stream(name string, r io.Reader) error {
	lines, err := l.readLines(r)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for i, line := range lines {
		words, ok := directiveWords(line)
		if ok && len(words) == 0 {
			continue
		}
		origin := fmt.Sprintf("%s:%d", name, i+1)
		if !ok {
			return fmt.Errorf("%s: %w", origin, errQuotes)
		}
		if err := l.line(origin, words); err != nil {
			return err
		}
	}
	return nil
}

// readLines returns the lines of a text, without their endings.
func (l *loader) readLines(r io.Reader) ([]string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxReadBytes+1))
	if err != nil {
		return nil, err
	}
	if l.readBytes += max(len(data), minFileBytes); l.readBytes > maxReadBytes {
		return nil, fmt.Errorf("the configuration, with all that it includes, is larger than %d MB", maxReadBytes>>20)
	}
	if slices.Contains(data, 0) {
		return nil, errors.New("the file is UTF-16 or binary; save it as UTF-8")
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), nil
}

// directiveWords splits a line of a file; a comment has no words.
func directiveWords(line string) (words []string, ok bool) {
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return nil, true
	}
	return splitLine(line)
}
