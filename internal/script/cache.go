package script

import (
	"container/list"
	"crypto/sha1"
	"encoding/hex"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/command"
)

// DigestBytes is the length of a script's name, its SHA-1 in hexadecimal.
const DigestBytes = 2 * sha1.Size

// maxEvictable is how many scripts are kept for having been passed to EVAL.
const maxEvictable = 500

// Tenure says whether the cache may drop a script.
type Tenure bool

// A script is evictable if EVAL brought it first, and pinned if SCRIPT LOAD did.
const (
	Evictable Tenure = false
	Pinned    Tenure = true
)

type digest [DigestBytes]byte

func digestOf(data []byte) (d digest) {
	sum := sha1.Sum(data)
	hex.Encode(d[:], sum[:])
	return d
}

type cached struct {
	Program
	usage Usage
	// recency is its place among the evictable, or nil.
	recency *list.Element
}

// Cache holds the scripts, by their digests.
type Cache struct {
	// Evicted counts the scripts that made room for others.
	Evicted atomic.Int64

	engine *Engine
	vm     *sandbox // nil until it is needed
	// evictable has the least recently used in front.
	evictable list.List

	// mu is held to change what follows, and to read it outside the open transaction.
	mu      sync.Mutex
	scripts map[digest]*cached
	usage   Usage
}

func (s *Cache) find(name []byte) *cached {
	if len(name) != DigestBytes {
		return nil
	}
	if found := s.scripts[digest(name)]; found != nil {
		return found
	}
	return s.scripts[digest(appendLower(make([]byte, 0, DigestBytes), name))]
}

// Has reports whether a script is cached.
func (s *Cache) Has(name []byte) bool { return s.find(name) != nil }

// Use returns a cached script, or nil, and makes it the last to be evicted.
func (s *Cache) Use(name []byte) *Program {
	found := s.find(name)
	if found == nil {
		return nil
	}
	if found.recency != nil {
		s.evictable.MoveToBack(found.recency)
	}
	return &found.Program
}

// FlagsOf returns a script's flags, or Undeclared, to any goroutine.
func (s *Cache) FlagsOf(name []byte) Flags {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.find(name); found != nil {
		return found.Flags
	}
	return Undeclared
}

// Load returns the script with the given source, compiling it unless it is cached.
func (s *Cache) Load(c *command.Call, source []byte, tenure Tenure) (*Program, error) {
	if len(source) > MaxSourceBytes {
		return nil, compileError(errLongSource) // without the time that its digest would take
	}
	name := digestOf(source)
	if s.scripts[name] == nil {
		if err := s.add(c, name, source, tenure); err != nil {
			return nil, err
		}
	}
	return s.Use(name[:]), nil
}

func compileError(cause error) error {
	return command.Errorf("ERR Error compiling script (new function): %v", cause)
}

func (s *Cache) add(c *command.Call, name digest, source []byte, tenure Tenure) error {
	flags, code, err := ParseScript(source)
	if err != nil {
		return err
	}
	if s.vm == nil {
		s.vm = newSandbox(s.engine, Script)
	}
	usedBytes := s.vm.lua.UsedBytes()
	body, err := s.vm.compile(c, code)
	if err != nil {
		return compileError(err)
	}
	added := &cached{
		Program: Program{Name: string(name[:]), Flags: flags, vm: s.vm, body: body},
		usage:   Usage{Programs: 1, SourceBytes: int64(len(source)), VMBytes: s.vm.grownSince(usedBytes)},
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if tenure == Evictable {
		if s.evictable.Len() == maxEvictable {
			oldest, _ := s.evictable.Remove(s.evictable.Front()).(digest)
			s.usage.add(-1, s.scripts[oldest].usage)
			delete(s.scripts, oldest)
			s.Evicted.Add(1)
		}
		added.recency = s.evictable.PushBack(name)
	}
	s.scripts[name] = added
	s.usage.add(1, added.usage)
	return nil
}

// Flush drops every script, and the VM that ran them.
func (s *Cache) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vm, s.scripts, s.usage = nil, map[digest]*cached{}, Usage{}
	s.evictable.Init()
}

// Usage returns the cache's size, to any goroutine.
func (s *Cache) Usage() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.usage
}

func appendLower(dst, name []byte) []byte {
	for _, c := range name {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
