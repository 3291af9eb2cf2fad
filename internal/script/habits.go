package script

import (
	"github.com/quoitdb/quoit/internal/lua/cjson"
	"github.com/quoitdb/quoit/internal/lua/stdlib"
)

// carried is the libraries' state that, as in Redis, outlasts a script.
type carried struct {
	// random is shared by both VMs, and outlives them.
	random stdlib.Random
	json   [Function + 1]cjson.Settings
}

// habits keeps that state apart for each ACL user, so that one cannot steer
// another's random numbers or JSON. The VMs point at the embedded copy.
type habits struct {
	carried
	user   string
	others map[string]carried
}

func (h *habits) switchTo(user string) {
	if user == h.user {
		return
	}
	if h.others == nil {
		h.others = map[string]carried{}
	}
	h.others[h.user] = h.carried
	next, known := h.others[user]
	if !known {
		next.json[Script], next.json[Function] = *cjson.NewSettings(), *cjson.NewSettings()
	}
	h.carried, h.user = next, user
}

// forgetJSON restores everybody's defaults, for a new VM.
func (h *habits) forgetJSON(kind Kind) {
	h.json[kind] = *cjson.NewSettings()
	for user, state := range h.others {
		state.json[kind] = h.json[kind]
		h.others[user] = state
	}
}
