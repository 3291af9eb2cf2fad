package mover

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/load"
	"github.com/quoitdb/quoit/internal/rdb/rebuild"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

var (
	errNoSource = errors.New("the source node has not connected")
	errFull     = errors.New("OOM the target node has no room for the slots within its maxmemory")
)

// intake is the target's part of an atomic move.
type intake struct {
	*job
	importer  *engine.Applier
	keyspace  *store.Keyspace
	maxMemory *config.Int
	// input starts with an unfinished command, unless it is empty.
	input     []byte
	readBytes int64
}

func (j *job) receive() error {
	select {
	case j.link = <-j.offered:
		j.link.bind(j.ctx)
	case <-time.After(patience):
		return errNoSource
	case <-j.ctx.Done():
		return context.Cause(j.ctx)
	}
	e := j.options.Engine
	in := &intake{job: j, importer: e.NewImporter(j.ctx), keyspace: e.Keyspace, maxMemory: e.Config.Int("maxmemory")}
	if err := j.trim(in.importer); err != nil {
		return err
	}
	if err := j.link.send(safeFrame, nil); err != nil {
		return err
	}
	if err := in.loadSnapshot(); err != nil {
		return err
	}
	if err := in.follow(); err != nil {
		return err
	}
	if j.done(move.Receive) != move.Confirm {
		return errWithdrawn
	}
	e.Exclusively(func(*store.Tx) {}) // a flush that the hold has missed must end the move
	if err := in.confirm(); err != nil {
		return err
	}
	j.done(move.Confirm)
	return nil
}

func (in *intake) confirm() error {
	if err := in.awaitGate(in.ctx); err != nil {
		return err
	}
	if err := context.Cause(in.ctx); err != nil {
		return err
	}
	return in.link.send(safeFrame, nil)
}

// Read reads the link's present run, unless no room can be made for what that brings.
func (in *intake) Read(room []byte) (int, error) {
	n, err := run{in.link, in.link.kind}.Read(room)
	in.readBytes += int64(n)
	if limitBytes := in.maxMemory.Load(); limitBytes > 0 && n > 0 && !in.options.Engine.FreeDownTo(limitBytes-in.comingBytes()) {
		in.cancel(errFull) // so that no reader of the dump rewords it
		return 0, errFull
	}
	return n, err
}

// comingBytes is room for what has been read and is not yet stored: two batches for each
// loader and two more, which may double as they are decoded.
func (in *intake) comingBytes() int64 {
	const batchBytes = 256 << 10
	return 2 * min(in.readBytes, int64(2*in.keyspace.MaxLoaders()+2)*batchBytes)
}

// Write applies whole commands.
func (in *intake) Write(commands []byte) (int, error) { return in.importer.Apply(commands) }

// loadSnapshot also takes the source's libraries, which the slots' clients may call.
func (in *intake) loadSnapshot() error {
	if err := in.link.next(); err != nil {
		return err
	}
	if in.link.kind != snapshotFrame {
		return errOutOfTurn
	}
	file, err := in.loadKeys()
	if err != nil {
		return err
	}
	var commands []byte
	for _, library := range file.Functions {
		commands = resp.AppendCommand(commands, []byte("FUNCTION"), []byte("LOAD"), []byte("REPLACE"), library)
	}
	_, err = in.Write(commands)
	return err
}

// loadKeys turns the dump into commands if a log or a replica needs them. If not, it loads
// it apart, on every core, and takes its tables as they are.
func (in *intake) loadKeys() (rdb.File, error) {
	e := in.options.Engine
	codec := rdb.CodecFor(e.Config)
	if e.Journal.Writing() {
		return rebuild.Dump(in.ctx, in, in, codec, in.keyspace.Databases())
	}
	staged, adopted := in.keyspace.Stage(), false
	defer in.keyspace.Discard(staged)
	file, err := load.Into(in.ctx, staged, in, load.Options{Codec: codec, NowMs: e.Clock.NowMs(), IgnoreChecksum: true})
	if err != nil {
		return file, err
	}
	err = in.importer.Exclusively(func(tx *store.Tx) error {
		adopted = tx.AdoptSlots(staged, in.Slots)
		return nil
	})
	if err != nil || adopted {
		return file, err
	}
	return file, rebuild.Staged(in, staged, codec)
}

// follow applies changes, and answers probes, up to the stream's end.
func (in *intake) follow() error {
	for err := in.link.next(); ; err = in.link.next() {
		if err == nil && in.link.kind == changesFrame {
			err = in.applyChanges()
		}
		switch {
		case err != nil:
			return err
		case in.link.kind == endFrame && len(in.input) == 0 && in.importer.Pending() == 0:
			return nil
		case in.link.kind != probeFrame:
			return errOutOfTurn
		}
		if err := in.confirm(); err != nil {
			return err
		}
	}
}

func (in *intake) applyChanges() error {
	for {
		in.input = slices.Grow(in.input, maxBodyBytes)
		n, err := in.Read(in.input[len(in.input):cap(in.input)])
		if errors.Is(err, io.EOF) && in.link.kind != changesFrame {
			return nil
		} else if err != nil {
			return err
		}
		in.input = in.input[:len(in.input)+n]
		consumed, err := in.importer.Apply(in.input)
		if err != nil {
			return err
		}
		if rest := in.input[consumed:]; len(rest) > 0 && rest[0] != '*' {
			return errOutOfTurn
		} else if consumed > 0 {
			in.input = append(shrunk(in.input), rest...)
		}
	}
}
