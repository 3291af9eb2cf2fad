package trackingcmd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/tracking"
)

// request is the options of CLIENT TRACKING.
type request struct {
	tracking.Options
	prefixes []string
}

func (f *family) tracking(c *command.Call) error {
	r, err := f.parse(c.Args[3:])
	switch {
	case err != nil:
		return err
	case command.Is(c.Args[2], "off"):
		f.stop(c.Client)
	case command.Is(c.Args[2], "on"):
		if err := r.check(c.Client.Tracking.Load()); err != nil {
			return err
		}
		if r.Broadcast && len(r.prefixes) == 0 {
			r.prefixes = []string{""}
		}
		f.start(c.Client, r.Options, r.prefixes)
	default:
		return command.ErrSyntax
	}
	c.Reply.OK()
	return nil
}

func (f *family) parse(args [][]byte) (r request, err error) {
	for ; len(args) > 0; args = args[1:] {
		switch word := args[0]; {
		case command.Is(word, "bcast"):
			r.Broadcast = true
		case command.Is(word, "optin"):
			r.OptIn = true
		case command.Is(word, "optout"):
			r.OptOut = true
		case command.Is(word, "noloop"):
			r.NoLoop = true
		case command.Is(word, "prefix") && len(args) > 1:
			args = args[1:]
			r.prefixes = append(r.prefixes, string(args[0]))
		case command.Is(word, "redirect") && len(args) > 1:
			if args = args[1:]; r.Redirect != nil {
				return r, command.Error("ERR A client can only redirect to a single other client")
			}
			id, err := command.Int(args[0])
			if err != nil {
				return r, err
			}
			if r.Redirect = f.target(id); r.Redirect == nil {
				return r, command.Error("ERR The client ID you want redirect to does not exist")
			}
		default:
			return r, command.ErrSyntax
		}
	}
	return r, nil
}

// check returns why a client, whose tracker may be nil, cannot be tracked so.
func (r *request) check(current *tracking.Tracker) error {
	const beforeDisabling = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch was := current.Options(); {
	case !r.Broadcast && len(r.prefixes) > 0:
		return command.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case current != nil && was.Broadcast != r.Broadcast:
		return command.Error("ERR You can't switch BCAST mode on/off" + beforeDisabling)
	case r.Broadcast && (r.OptIn || r.OptOut):
		return command.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case r.OptIn && r.OptOut:
		return command.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case r.OptIn && was.OptOut || r.OptOut && was.OptIn:
		return command.Error("ERR You can't switch OPTIN/OPTOUT mode" + beforeDisabling)
	}
	return checkOverlap(r.prefixes, current.Prefixes())
}

// checkOverlap refuses a given prefix that starts, or starts with, any other. In
// sorted order such a pair has neighbours that overlap too. Only the empty prefix,
// which is first, may overlap others among the existing ones.
func checkOverlap(given, existing []string) error {
	const overlaps = "ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap."
	overlap := func(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }
	order := make([]int, len(given))
	for i, prefix := range given {
		order[i] = i
		next, _ := slices.BinarySearch(existing, prefix)
		for _, at := range []int{0, next - 1, next} {
			if at >= 0 && at < len(existing) && overlap(prefix, existing[at]) {
				return command.Errorf(overlaps, prefix, "an existing", existing[at])
			}
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(given[a], given[b]) })
	for i := 1; i < len(order); i++ {
		if a, b := given[min(order[i-1], order[i])], given[max(order[i-1], order[i])]; overlap(a, b) {
			return command.Errorf(overlaps, a, "another provided", b)
		}
	}
	return nil
}

func caching(c *command.Call) error {
	tracker := c.Client.Tracking.Load()
	yes, no := command.Is(c.Args[2], "yes"), command.Is(c.Args[2], "no")
	switch options := tracker.Options(); {
	case tracker == nil:
		return command.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !no:
		return command.ErrSyntax
	case yes && !options.OptIn:
		return command.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case no && !options.OptOut:
		return command.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	tracker.Caching = true
	c.Reply.OK()
	return nil
}

func getRedir(c *command.Call) error {
	c.Reply.Int64(c.Client.Tracking.Load().RedirectID())
	return nil
}

func trackingInfo(c *command.Call) error {
	tracker := c.Client.Tracking.Load()
	options, isCaching := tracker.Options(), tracker != nil && tracker.Caching
	var flags []string
	for _, flag := range [...]struct {
		name  string
		isSet bool
	}{
		{"off", tracker == nil}, {"on", tracker != nil}, {"bcast", options.Broadcast},
		{"optin", options.OptIn}, {"caching-yes", options.OptIn && isCaching},
		{"optout", options.OptOut}, {"caching-no", options.OptOut && isCaching},
		{"noloop", options.NoLoop}, {"broken_redirect", tracker.Broken()},
	} {
		if flag.isSet {
			flags = append(flags, flag.name)
		}
	}
	r := c.Reply
	list := func(name string, begin func(int), items []string) {
		r.BulkString(name)
		begin(len(items))
		for _, item := range items {
			r.BulkString(item)
		}
	}
	r.Map(3)
	list("flags", r.Set, flags)
	r.BulkString("redirect")
	r.Int64(tracker.RedirectID())
	list("prefixes", r.Array, tracker.Prefixes())
	return nil
}
