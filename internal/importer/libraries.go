package importer

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
)

// shelf holds the source code of libraries of functions, by name.
type shelf map[string]string

func (s shelf) add(code []byte) error {
	line, _, _ := bytes.Cut(code, []byte("\n"))
	words, _ := resp.SplitArgs(line)
	for _, word := range words {
		if option, name, _ := strings.Cut(string(word), "="); strings.EqualFold(option, "name") {
			s[name] = string(code)
			return nil
		}
	}
	return fmt.Errorf("a library of functions has no name: %.100q", line)
}

func shelfOf(codes [][]byte) (shelf, error) {
	s := shelf{}
	for _, code := range codes {
		if err := s.add(code); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// shelf returns a node's libraries. One from before functions has none.
func (f *fleet) shelf(addr string) (shelf, error) {
	reply, err := f.call(addr, "FUNCTION", "LIST", "WITHCODE")
	if isRefusal(err, "ERR unknown command") {
		err = nil
	}
	s := shelf{}
	for _, library := range reply.Elems {
		s[property(library, "library_name").Text] = property(library, "library_code").Text
	}
	return s, err
}

// libraries keeps every primary of the target supplied with the libraries of all shards.
type libraries struct {
	lock    sync.Mutex
	replace bool
	shelves map[*shard]shelf
	// loaded names those that the import has written, and so may change.
	loaded map[string]bool
}

// gather takes the libraries of the shards' dumps, and returns them all.
func (l *libraries) gather(shards []*shard) (all shelf, err error) {
	all = shelf{}
	for _, s := range shards {
		if l.shelves[s], err = shelfOf(s.dump.Functions); err != nil {
			return nil, err
		}
		for name, code := range l.shelves[s] {
			if other, found := all[name]; found && other != code {
				return nil, fmt.Errorf("the source's primaries have different code for the library %q: load one version on them all", name)
			}
			all[name] = code
		}
	}
	return all, nil
}

// load writes nothing if any library is in the way. One with the same code is not.
func (l *libraries) load(target *fleet, wanted shelf) error {
	if len(wanted) == 0 {
		return nil
	}
	var missing [][2]string
	for _, addr := range target.primaries() {
		present, err := target.shelf(addr)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			if code, found := present[name]; found && code != wanted[name] && !l.replace && !l.loaded[name] {
				return fmt.Errorf("the target already has another library %q; use --replace to overwrite it", name)
			} else if code != wanted[name] {
				missing = append(missing, [2]string{addr, name})
			}
		}
	}
	for _, m := range missing {
		addr, name := m[0], m[1]
		if _, err := target.call(addr, "FUNCTION", "LOAD", "REPLACE", wanted[name]); err != nil {
			return fmt.Errorf("loading the library %q: %w", name, err)
		}
		l.loaded[name] = true
	}
	return nil
}

// apply repeats one of a shard's FUNCTION commands.
func (l *libraries) apply(s *shard, target *fleet, command *spec.Command, args [][]byte) (err error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	added := shelf{}
	switch command {
	case &spec.FunctionLoad:
		err = added.add(args[len(args)-1])
	case &spec.FunctionDelete:
		delete(l.shelves[s], string(args[2]))
	case &spec.FunctionFlush:
		clear(l.shelves[s])
	default:
		if added, err = shelfOfPayload(args[2]); hasWord(args[3:], "flush") {
			clear(l.shelves[s])
		}
	}
	if err != nil {
		return err
	}
	maps.Copy(l.shelves[s], added)
	if err := l.dropUnwanted(target); err != nil {
		return err
	}
	return l.load(target, added)
}

func (l *libraries) dropUnwanted(target *fleet) error {
	unwanted := maps.Clone(l.loaded)
	for _, s := range l.shelves {
		maps.DeleteFunc(unwanted, func(name string, _ bool) bool { return s[name] != "" })
	}
	for name := range unwanted {
		for _, addr := range target.primaries() {
			if _, err := target.call(addr, "FUNCTION", "DELETE", name); err != nil && !isRefusal(err, "ERR Library not found") {
				return err
			}
		}
		delete(l.loaded, name)
	}
	return nil
}

// shelfOfPayload reads what FUNCTION DUMP gave, in either family. The source has checked its footer.
func shelfOfPayload(payload []byte) (shelf, error) {
	const footerBytes = 10
	var codes [][]byte
	for body := payload[:max(0, len(payload)-footerBytes)]; len(body) > 0; {
		code, rest, err := rdb.CutString(body[1:])
		if err != nil || body[0] != rdb.OpFunction {
			return nil, fmt.Errorf("the payload of FUNCTION RESTORE: %w", rdb.ErrCorrupt)
		}
		codes, body = append(codes, code), rest
	}
	return shelfOf(codes)
}
