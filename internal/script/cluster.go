package script

import (
	"errors"

	"github.com/quoitdb/quoit/internal/command"
)

// route returns why a node of a cluster may not run one of the program's commands, or nil.
func (r *run) route(cmd *command.Command, args [][]byte) error {
	id, keyed, err := r.call.Session.Route(cmd, args)
	switch {
	case err != nil:
		return explainRoute(err, cmd.Spec.Name, keyed)
	case !keyed || r.program.Flags&(Undeclared|AllowCrossSlotKeys) != 0:
	case !r.hasSlot:
		r.slot, r.hasSlot = id, true
	case id != r.slot:
		return command.Error("ERR Script attempted to access keys that do not hash to the same slot")
	}
	return nil
}

// explainRoute rewords an error, so that no client takes it to mean that the program has not run.
func explainRoute(err error, name string, keyed bool) error {
	switch {
	case errors.Is(err, command.ErrClusterReadOnly):
		return command.Error("ERR Script attempted to execute a write command while the cluster is down and readonly")
	case errors.Is(err, command.ErrClusterDown):
		return command.Error("ERR Script attempted to execute a command while the cluster is down")
	case errors.Is(err, command.ErrCrossSlot):
		return command.Errorf("ERR Command '%s' in script attempted to access keys that don't hash to the same slot", name)
	case errors.Is(err, command.ErrTryAgain):
		return command.Errorf("ERR Unable to execute command '%s' in script because undeclared keys were accessed during rehashing of the slot", name)
	case errors.Is(err, command.ErrUnassigned):
		return command.Error("ERR Script attempted to access a slot not served")
	case !keyed:
		return command.Errorf("ERR Unable to execute command '%s' in script while a slot is changing hands", name)
	}
	return command.Error("ERR Script attempted to access a non local key in a cluster node")
}
