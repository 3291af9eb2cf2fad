package script

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/rdb"
)

// Library is the functions that one piece of source registered. It never changes.
type Library struct {
	Name, Source string
	Functions    []*Program
	usage        Usage
}

// Policy is what becomes of the libraries that are there when others are added.
type Policy int

// The policies.
const (
	Append     Policy = iota // they stay, and none may have a newcomer's name
	Replace                  // those with a newcomer's name go
	ReplaceAll               // they all go
)

// shelf is a set of libraries whose functions all have different names, in any case.
type shelf struct {
	libraries map[string]*Library
	// owners and functions have the functions' names in lower case.
	owners    map[string]*Library
	functions map[string]*Program
	usage     Usage
}

func newShelf() shelf {
	return shelf{libraries: map[string]*Library{}, owners: map[string]*Library{}, functions: map[string]*Program{}}
}

func (s *shelf) remove(name string) (found bool) {
	library := s.libraries[name]
	if library == nil {
		return false
	}
	for _, function := range library.Functions {
		delete(s.owners, strings.ToLower(function.Name))
		delete(s.functions, strings.ToLower(function.Name))
	}
	delete(s.libraries, name)
	s.usage.add(-1, library.usage)
	return true
}

// add adds all the libraries, in place of any with the same names, or none.
func (s *shelf) add(libraries map[string]*Library) error {
	for _, library := range libraries {
		for _, function := range library.Functions {
			if owner := s.owners[strings.ToLower(function.Name)]; owner != nil && libraries[owner.Name] == nil {
				return command.Errorf("ERR Function %s already exists", function.Name)
			}
		}
	}
	for name := range libraries {
		s.remove(name)
	}
	for name, library := range libraries {
		for _, function := range library.Functions {
			s.owners[strings.ToLower(function.Name)] = library
			s.functions[strings.ToLower(function.Name)] = function
		}
		s.libraries[name] = library
		s.usage.add(1, library.usage)
	}
	return nil
}

// Libraries holds the functions.
type Libraries struct {
	engine *Engine
	vm     *sandbox // nil until it is needed
	// incoming holds the libraries read so far from a payload.
	incoming shelf

	// mu is held to change the shelf, and to read it outside the open transaction.
	mu    sync.Mutex
	shelf shelf
}

// Find returns a function by its name, in any case, or nil.
func (l *Libraries) Find(name []byte) *Program {
	var room [64]byte
	return l.shelf.functions[string(appendLower(room[:0], name))]
}

// FlagsOf returns a function's flags, or Undeclared, to any goroutine.
func (l *Libraries) FlagsOf(name []byte) Flags {
	l.mu.Lock()
	defer l.mu.Unlock()
	if function := l.Find(name); function != nil {
		return function.Flags
	}
	return Undeclared
}

// All returns the libraries in the order of their names.
func (l *Libraries) All() []*Library {
	return slices.SortedFunc(maps.Values(l.shelf.libraries), func(a, b *Library) int { return cmp.Compare(a.Name, b.Name) })
}

// Load runs a library's source, keeps the functions that it registers, and returns its name.
func (l *Libraries) Load(c *command.Call, source []byte, replace bool) (name string, err error) {
	return l.loadOnto(&l.shelf, c, source, replace)
}

func (l *Libraries) loadOnto(s *shelf, c *command.Call, source []byte, replace bool) (name string, err error) {
	name, code, err := parseLibrary(source)
	if err != nil {
		return "", err
	}
	if !replace && s.libraries[name] != nil {
		return "", command.Errorf("ERR Library '%s' already exists", name)
	}
	if l.vm == nil {
		l.vm = newSandbox(l.engine, Function)
		l.vm.lua.SetRoots(l.bodies)
	}
	library, err := l.vm.register(c, code)
	if err != nil {
		return "", err
	}
	library.Name, library.Source, library.usage.SourceBytes = name, string(source), int64(len(source))
	l.mu.Lock()
	defer l.mu.Unlock()
	return name, s.add(map[string]*Library{name: library})
}

// bodies yields every function, since each keeps its upvalues from call to call.
func (l *Libraries) bodies(yield func(lua.Value) bool) {
	functions := slices.Collect(maps.Values(l.shelf.functions))
	functions = slices.AppendSeq(functions, maps.Values(l.incoming.functions))
	if l.vm.loading != nil {
		functions = append(functions, l.vm.loading.functions...)
	}
	for _, function := range functions {
		if !yield(function.body) {
			return
		}
	}
}

// Delete removes a library, and reports whether there was one.
func (l *Libraries) Delete(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.shelf.remove(name)
}

// Flush drops every library, and the VM that ran them.
func (l *Libraries) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.vm, l.shelf = nil, newShelf()
}

// Dump returns every library's source as a payload that Redis can restore too.
func (l *Libraries) Dump() []byte { return rdb.SealFunctions(l.Sources()) }

// Sources returns a copy of each library's source.
func (l *Libraries) Sources() (sources [][]byte) {
	for _, library := range l.All() {
		sources = append(sources, []byte(library.Source))
	}
	return sources
}

// Restore adds all the libraries of a payload, or none.
func (l *Libraries) Restore(c *command.Call, payload []byte, policy Policy) error {
	incoming, err := l.read(c, payload)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if policy == ReplaceAll {
		l.shelf = incoming
		return nil
	}
	for name := range incoming.libraries {
		if policy == Append && l.shelf.libraries[name] != nil {
			return command.Errorf("ERR Library %s already exists", name)
		}
	}
	return l.shelf.add(incoming.libraries)
}

func (l *Libraries) read(c *command.Call, payload []byte) (shelf, error) {
	body, err := rdb.Unseal(payload)
	if err != nil {
		return shelf{}, command.Error("ERR DUMP payload version or checksum are wrong")
	}
	l.incoming = newShelf()
	defer func() { l.incoming = shelf{} }()
	for len(body) > 0 {
		if body[0] == rdb.OpDraftFunction {
			return shelf{}, command.Error("ERR Pre-GA function format not supported")
		}
		if body[0] != rdb.OpFunction {
			return shelf{}, command.Error("ERR given type is not a function")
		}
		var source []byte
		if source, body, err = rdb.CutString(body[1:]); err != nil {
			return shelf{}, command.Error("ERR Failed loading library payload")
		}
		if _, err := l.loadOnto(&l.incoming, c, source, false); err != nil {
			return shelf{}, err
		}
	}
	return l.incoming, nil
}

// Usage returns the size of the libraries, to any goroutine.
func (l *Libraries) Usage() Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.shelf.usage
}
