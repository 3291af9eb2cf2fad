package importer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/quoitdb/quoit/internal/rdb/rebuild"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
)

// applier repeats a shard's stream on the target.
type applier struct {
	*shard
	rebuilder
	target *fleet
	values *rebuild.Workbench
	specs  map[string]*spec.Command

	// offset is where the stream has been read to, and wholeOffset where that was last
	// outside a transaction.
	offset, wholeOffset int64
	db                  int
	// transaction is nil outside one. Its commands are copies.
	transaction [][][]byte

	// probes asks about each key that is new to the ledger, and onlyRead says of each
	// whether the source merely read it. They run before the writes.
	probes   batch
	onlyRead []bool
	writes   batch
	// shrunk asks whether keys that lost contents are gone.
	shrunk   batch
	commands int64

	word []byte
	uses []spec.KeyUse
}

// follow applies the stream until the feed's goal.
func (s *shard) follow(ctx context.Context, target *fleet) error {
	a := &applier{shard: s, rebuilder: newRebuilder(followHold), target: target, values: newWorkbench(), specs: map[string]*spec.Command{}}
	defer a.values.Close()
	for _, command := range spec.All() {
		a.specs[command.Name] = command
		for _, sub := range command.Subcommands {
			a.specs[sub.Name] = sub
		}
	}
	for _, aux := range s.dump.Aux {
		// A replica passes its primary's stream on, with no SELECT of its own.
		if aux.Name == "repl-stream-db" {
			a.db = max(0, integer([]byte(aux.Value)))
		}
	}
	a.offset = s.feed.applied.Load()
	a.wholeOffset = a.offset
	err := a.run(ctx)
	a.disownProbed()
	return err
}

func (a *applier) atGoal() bool {
	goal := a.feed.goal.Load()
	return goal >= 0 && a.wholeOffset >= goal
}

func (a *applier) run(ctx context.Context) (err error) {
	parser := resp.Parser{MaxBulkBytes: math.MaxInt32}
	var input []byte
	for ended := false; !a.atGoal(); {
		before := len(input)
		if input, err = a.feed.queue.Take(input); err != nil || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if len(input) > before {
			if input, err = a.consume(&parser, input); err != nil {
				return err
			}
			continue
		}
		if err := a.flush(); err != nil {
			return err
		}
		if ended {
			return a.feed.err
		}
		select {
		case <-a.feed.arrived:
		case <-a.feed.ended:
			ended = true
		case <-ctx.Done():
		}
	}
	return a.flush()
}

// consume takes the whole commands from the input, and returns what is left.
func (a *applier) consume(parser *resp.Parser, input []byte) ([]byte, error) {
	var args [][]byte
	rest := input
	for len(rest) > 0 && !a.atGoal() {
		var size int
		var err error
		if args, size, err = parser.Parse(args[:0], rest); err != nil {
			return nil, fmt.Errorf("the stream of %s is damaged at offset %d: %w", a.address(), a.offset, err)
		} else if size == 0 {
			break
		}
		if err := a.take(args); err != nil {
			return nil, err
		}
		if rest, a.offset = rest[size:], a.offset+int64(size); a.transaction == nil {
			a.wholeOffset = a.offset
		}
		if a.writes.isFull() {
			if err := a.flush(); err != nil {
				return nil, err
			}
		}
	}
	if len(rest) == len(input) {
		return input, nil
	}
	return append(input[:0], rest...), nil
}

func (a *applier) take(args [][]byte) error {
	switch {
	case len(args) == 0:
	case is(args[0], "multi"):
		a.transaction = [][][]byte{}
	case is(args[0], "exec"):
		return a.commit()
	case a.transaction != nil:
		copied := make([][]byte, len(args))
		for i, arg := range args {
			copied[i] = bytes.Clone(arg)
		}
		a.transaction = append(a.transaction, copied)
	default:
		return a.apply(args)
	}
	return nil
}

// commit keeps a transaction whole on a single server, unless a part needs replies of its own.
func (a *applier) commit() error {
	commands := a.transaction
	a.transaction = nil
	atomic := !a.target.isCluster() && !slices.ContainsFunc(commands, func(args [][]byte) bool {
		return is(args[0], "flushall") || is(args[0], "flushdb") || is(args[0], "swapdb") || is(args[0], "function")
	})
	first := len(a.writes.ops) + 1
	if atomic {
		a.writes.add(0, nil, []byte("MULTI"))
	}
	for _, args := range commands {
		if err := a.apply(args); err != nil {
			return err
		}
	}
	if atomic && first < len(a.writes.ops) {
		a.writes.ops[first-1].db = a.writes.ops[first].db
		a.writes.add(a.writes.ops[first].db, a.writes.key(first), []byte("EXEC"))
	} else if atomic {
		a.writes.ops = a.writes.ops[:first-1]
	}
	return nil
}

// lookUp returns nil for a command that Quoit does not know.
func (a *applier) lookUp(args [][]byte) *spec.Command {
	a.word = appendLower(a.word[:0], args[0])
	command := a.specs[string(a.word)]
	if command != nil && command.Subcommands != nil && len(args) > 1 {
		a.word = appendLower(append(a.word, '|'), args[1])
		command = a.specs[string(a.word)]
	}
	if command == nil || !command.Accepts(len(args)) {
		return nil
	}
	return command
}

func appendLower(dst, word []byte) []byte {
	for _, c := range word {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}

// claim notes that a command uses a key.
func (a *applier) claim(db int, key []byte, mode spec.Mode, m marks) error {
	if err := cmp.Or(a.checkSlot(db, key), a.target.checkDatabase(db)); err != nil {
		return err
	}
	isNew, err := a.owned.add(db, key, m)
	if isNew {
		a.probes.addFor(db, "EXISTS", key)
		a.onlyRead = append(a.onlyRead, mode&spec.RO != 0)
	}
	return err
}

// disownProbed forgets the keys that have not been shown to be free.
func (a *applier) disownProbed() {
	for i, o := range a.probes.ops {
		a.owned.remove(o.db, a.probes.key(i))
	}
}

// flush sends all that has been gathered.
func (a *applier) flush() error {
	if err := a.clearWay(); err != nil {
		return err
	}
	first := len(a.writes.ops)
	for i, o := range a.shrunk.ops {
		a.writes.addFor(o.db, "EXISTS", a.shrunk.key(i))
	}
	replies, err := a.target.run(&a.writes)
	if err != nil {
		return err
	}
	for i, o := range a.shrunk.ops {
		if replies[first+i].Int == 0 {
			a.owned.remove(o.db, a.shrunk.key(i))
		}
	}
	a.writes.reset()
	a.shrunk.reset()
	a.progress.commands.Add(a.commands)
	a.commands = 0
	a.feed.applied.Store(a.wholeOffset)
	return nil
}

// clearWay makes sure that the keys that are new to the source are missing on the target too.
func (a *applier) clearWay() error {
	replies, err := a.target.run(&a.probes)
	if err != nil {
		return err
	}
	var removals batch
	for i, o := range a.probes.ops {
		switch key := a.probes.key(i); {
		case replies[i].Int == 0:
		case a.onlyRead[i]:
			return fmt.Errorf("a command on the source read the missing %s, but the target has such a key of its own, so the outcome would differ", keyName(o.db, key))
		case !a.Replace:
			return errInTheWay(o.db, key)
		default:
			removals.addFor(o.db, "UNLINK", key)
		}
	}
	if _, err = a.target.run(&removals); err == nil {
		a.probes.reset()
		a.onlyRead = a.onlyRead[:0]
	}
	return err
}
