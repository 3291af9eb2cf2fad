package rdb

import (
	"errors"
	"fmt"
)

// The ways, beside ErrCorrupt, in which a dump is refused.
var (
	ErrNotDump   = errors.New("not a dump: it starts with neither REDIS nor VALKEY and a version")
	ErrTruncated = errors.New("the dump is truncated")
	ErrChecksum  = errors.New("wrong checksum")
	// ErrUnsupported is for a dump that may well be sound.
	ErrUnsupported = errors.New("not supported")
)

// FileError says where in a dump, and why, reading it failed.
type FileError struct {
	OffsetBytes int64
	// Key is nil if the failure concerns none, or its name is unknown.
	Key   []byte
	Cause error
}

func (e *FileError) Error() string {
	if e.Key == nil {
		return fmt.Sprintf("at offset %d: %v", e.OffsetBytes, e.Cause)
	}
	return fmt.Sprintf("at offset %d, key %.200q: %v", e.OffsetBytes, e.Key, e.Cause)
}

func (e *FileError) Unwrap() error { return e.Cause }

// moduleName spells out a name of so many letters, each 6 bits, the last lowest.
func moduleName(bits uint64, letters int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	name := make([]byte, letters)
	for i := range name {
		name[i] = alphabet[bits>>(6*(letters-1-i))&63]
	}
	return string(name)
}

// moduleError refuses something by a module's ID: its type's name above a version.
func moduleError(what string, id uint64) error {
	const versionBits, letters = 10, 9
	return fmt.Errorf("%w: %s of the module type %q", ErrUnsupported, what, moduleName(id>>versionBits, letters))
}
