// Package script is Redis's scripting API over the Lua VM: the cache of scripts,
// the libraries of functions, the sandbox that they run in, and the redis table
// through which they reach commands.
//
// Unless a method says that any goroutine may call it, it needs the open
// transaction. There is only ever one, so it guards the VMs too, and a program is
// atomic whatever keys it touches. The locks here guard only what other goroutines
// look at, are never held while Lua runs, and have none taken under them.
package script

import (
	"log/slog"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/lua"
)

// Kind tells EVAL's programs from FCALL's. Each kind has its own VM.
type Kind int

// The kinds of program.
const (
	Script Kind = iota
	Function
)

// ErrBusy is what other clients are told while a program of the kind is overdue.
func (k Kind) ErrBusy() error {
	return command.Errorf("BUSY Redis is busy running a script. You can only call %s or SHUTDOWN NOSAVE.", k.killCommand())
}

func (k Kind) killCommand() string {
	return [...]string{Script: "SCRIPT KILL", Function: "FUNCTION KILL"}[k]
}

func (k Kind) chunkName() string {
	return [...]string{Script: "@user_script", Function: "@user_function"}[k]
}

// Program is a script or a function, ready to run.
type Program struct {
	// Name is a script's digest, or the name that a function was registered with.
	Name  string
	Flags Flags
	// Description is nil unless a function was given one.
	Description []byte

	vm   *sandbox
	body lua.Value
}

// Usage is the size of the cache or of the libraries.
type Usage struct {
	Programs, Libraries int64
	// SourceBytes is the length of the source, and VMBytes what loading it took.
	SourceBytes, VMBytes int64
}

// add adds or, with a sign of -1, subtracts.
func (u *Usage) add(sign int64, other Usage) {
	u.Programs += sign * other.Programs
	u.Libraries += sign * other.Libraries
	u.SourceBytes += sign * other.SourceBytes
	u.VMBytes += sign * other.VMBytes
}

// ballastBytes spaces out garbage collections. With the data off the Go heap, the
// collector would run after every few megabytes that programs allocate, and take a
// third of their time. Unlike a setting of the runtime, a ballast costs a server
// without scripts nothing, and leaves alone a process that embeds the server.
const ballastBytes = 16 << 20

// Engine is one server's scripting.
type Engine struct {
	Scripts   Cache
	Libraries Libraries

	commands    *command.Table
	clock       *clock.Clock
	log         *slog.Logger
	busyAfterMs *config.Int
	habits      habits
	overdue     atomic.Pointer[Overdue]
	// ballast is made with the first VM, and never touched.
	ballast []byte
}

// New returns an Engine whose programs call the table's commands.
func New(commands *command.Table, cfg *config.Config, clk *clock.Clock, log *slog.Logger) *Engine {
	e := &Engine{commands: commands, clock: clk, log: log, busyAfterMs: cfg.Int("busy-reply-threshold")}
	e.Scripts.engine, e.Libraries.engine = e, e
	e.Scripts.Flush()
	e.Libraries.Flush()
	return e
}

// Overdue returns the program that has run for too long, or nil, to any goroutine.
func (e *Engine) Overdue() *Overdue { return e.overdue.Load() }
