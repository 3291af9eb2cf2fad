package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ReadLines returns the lines of a text file, however an editor has saved it.
// Its error does not repeat the path.
func ReadLines(path string) ([]string, error) {
	lines, err := readFileLines(path)
	return lines, strerror(err)
}

func readFileLines(path string) ([]string, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return new(loader).readLines(f)
}

// ReplaceFile leaves path with its old text or the new one, even through a power
// cut. It follows a link and keeps the mode; only its owner can read a new file.
func ReplaceFile(path, text string) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return replaceFile(path, text, 0o600)
	} else if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	return replaceFile(target, text, info.Mode().Perm())
}

func replaceFile(path, text string, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	f, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
