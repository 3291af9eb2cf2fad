package importer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
)

// apply gathers what one of the source's commands means for the target.
func (a *applier) apply(args [][]byte) error {
	command := a.lookUp(args)
	switch {
	case command == &spec.Select:
		a.db = integer(args[1])
		return nil
	case command == &spec.Ping, command == &spec.Publish, command == &spec.SPublish, is(args[0], "replconf"), is(args[0], "script"):
		return nil
	case a.slots != nil && (command == &spec.RestoreAsking || command == &spec.TrimSlots || is(args[0], "cluster")):
		return errResharded(fmt.Sprintf("%s sent %.20q", a.address(), args[0]))
	case command == nil || command == &spec.TrimSlots || command.RunsScript():
		return fmt.Errorf("the source ran %.50q, which an import cannot repeat since it cannot tell which keys that changes", args[0])
	}
	a.commands++
	switch command {
	case &spec.Del, &spec.Unlink:
		return a.remove(args[1:])
	case &spec.Restore, &spec.RestoreAsking:
		return a.restore(args)
	case &spec.FlushAll:
		return a.empty(a.owned.databases()...)
	case &spec.FlushDB:
		return a.empty(a.db)
	case &spec.SwapDB:
		return a.swap(integer(args[1]), integer(args[2]))
	case &spec.FunctionLoad, &spec.FunctionDelete, &spec.FunctionFlush, &spec.FunctionRestore:
		if err := a.flush(); err != nil {
			return err
		}
		return a.libraries.apply(a.shard, a.target, command, args)
	case &spec.XAdd, &spec.XTrim:
		args = withoutExactLimit(args)
	}
	return a.forward(command, args)
}

// forward passes on a command with keys.
func (a *applier) forward(command *spec.Command, args [][]byte) (err error) {
	if a.uses, err = command.AppendKeyUses(a.uses[:0], args); err != nil || len(a.uses) == 0 {
		return fmt.Errorf("the source ran %.50q, in which an import finds no key", args[0])
	}
	m, first, oneSlot := a.hold.applyTo(command, args), args[a.uses[0].Index], true
	for i, use := range a.uses {
		key, db := args[use.Index], a.db
		if at := slices.IndexFunc(args[min(3, len(args)):], isDB); command == &spec.Copy && i == 1 && at >= 0 {
			db = integer(args[min(4+at, len(args)-1)])
		}
		if err := a.claim(db, key, use.Mode, m); err != nil {
			return err
		}
		if use.Mode&(spec.Delete|spec.RM) != 0 || len(a.uses) > 1 && command != &spec.MSet || command == &spec.Move {
			a.shrunk.add(db, key)
		}
		oneSlot = oneSlot && (i == 0 || !a.target.isCluster() || slot.Of(key) == slot.Of(first))
	}
	if command == &spec.Move {
		err = a.claim(integer(args[2]), first, spec.OW, m)
	}
	if !oneSlot {
		return a.split(command, args)
	}
	a.writes.add(a.db, first, args...).manyKeys = len(a.uses) > 1
	return err
}

func isDB(arg []byte) bool { return is(arg, "db") }

// split spreads a command over a cluster's slots, if no key's outcome depends on another's.
// The source sends a conditional command only if its condition held.
func (a *applier) split(command *spec.Command, args [][]byte) error {
	switch command {
	case &spec.MSet, &spec.MSetNX, &spec.MSetEx:
		options := slices.DeleteFunc(slices.Clone(args[min(a.uses[len(a.uses)-1].Index+2, len(args)):]),
			func(option []byte) bool { return is(option, "nx") || is(option, "xx") })
		for _, use := range a.uses {
			a.writes.addFor(a.db, "SET", args[use.Index], append([][]byte{args[min(use.Index+1, len(args)-1)]}, options...)...)
		}
	case &spec.SMove:
		a.writes.addFor(a.db, "SREM", args[1], args[3])
		a.writes.addFor(a.db, "SADD", args[2], args[3])
	default:
		var keys [][]byte
		for _, use := range a.uses[:min(len(a.uses), 5)] {
			keys = append(keys, args[use.Index])
		}
		return fmt.Errorf("the source ran %s on the keys %.100q, which lie in different slots of the target cluster; "+
			"give them one {hash tag}, as the application will need there, or import without --follow", command.Name, keys)
	}
	return nil
}

// remove leaves out the keys that the source did not have, which the target may.
func (a *applier) remove(keys [][]byte) error {
	for _, key := range keys {
		if a.owned.has(a.db, key) {
			a.writes.addFor(a.db, "UNLINK", key)
			a.shrunk.add(a.db, key)
		}
	}
	return nil
}

// restore rebuilds the value, since the target may not read the source's payload.
func (a *applier) restore(args [][]byte) error {
	e, err := a.values.Decode(args[3])
	if err != nil {
		return fmt.Errorf("the source restored %s: %w", keyName(a.db, args[1]), err)
	}
	v := value{e, a.db, args[1], int64(integer(args[2]))}
	if v.deadlineMs != 0 && !hasWord(args[4:], "absttl") {
		v.deadlineMs += time.Now().UnixMilli()
	}
	if err := a.claim(a.db, v.key, spec.OW, v.marks()); err != nil {
		return err
	}
	if v.isWhole(a.target) {
		a.whole(&a.writes, v, true)
		return nil
	}
	a.writes.addFor(a.db, "UNLINK", v.key)
	return a.pieces(&a.writes, v, func() error { return nil })
}

// withoutExactLimit drops the LIMIT that Redis leaves on a trim that it has made exact,
// and that a server takes only from its primary.
func withoutExactLimit(args [][]byte) [][]byte {
	for i := 2; i+1 < len(args); i++ {
		switch arg := args[i]; {
		case is(arg, "limit"):
			return slices.Delete(args, i, i+2)
		case is(arg, "maxlen"), is(arg, "minid"):
			if i++; is(args[i], "~") {
				return args
			} else if is(args[i], "=") {
				i++
			}
		case is(arg, "idmpauto"):
			i++
		case is(arg, "idmp"):
			i += 2
		case len(arg) > 0 && '0' <= arg[0] && arg[0] <= '9':
			return args // XADD's ID, which its fields follow
		}
	}
	return args
}

// empty deletes the keys that came from this shard, and no others.
func (a *applier) empty(databases ...int) error {
	if err := a.flush(); err != nil {
		return err
	}
	databases = slices.DeleteFunc(databases, func(db int) bool { return !slices.Contains(a.owned.databases(), db) })
	// A scan can miss a key that a cluster moves meanwhile.
	for again := true; again && a.owned.count > 0; {
		before := a.owned.count
		for _, db := range databases {
			if err := a.target.scan(db, func(keys [][]byte) error { return a.emptyPage(db, keys) }); err != nil {
				return err
			}
		}
		again = a.target.isCluster() && a.owned.count < before
	}
	return nil
}

func (a *applier) emptyPage(db int, keys [][]byte) error {
	defer a.writes.reset()
	for _, key := range keys {
		if a.owned.has(db, key) {
			a.writes.addFor(db, "UNLINK", key)
			a.owned.remove(db, key)
		}
	}
	_, err := a.target.run(&a.writes)
	return err
}

func (a *applier) swap(first, second int) error {
	if first == second {
		return nil
	}
	if err := cmp.Or(a.flush(), a.target.checkDatabase(first), a.target.checkDatabase(second)); err != nil {
		return err
	}
	for _, db := range []int{first, second} {
		if err := a.target.scan(db, func(keys [][]byte) error {
			if at := slices.IndexFunc(keys, func(key []byte) bool { return !a.owned.has(db, key) }); at >= 0 {
				return fmt.Errorf("the source ran SWAPDB %d %d, which would move the target's own %s", first, second, keyName(db, keys[at]))
			}
			return nil
		}); err != nil {
			return err
		}
	}
	_, err := a.target.call(a.target.primaries()[0], "SWAPDB", string(number(int64(first))), string(number(int64(second))))
	if err == nil {
		a.owned.swap(first, second)
	}
	return err
}
