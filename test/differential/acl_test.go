//go:build interop

package differential

import (
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// aclSpecs returns the commands and subcommands that Redis has too.
func aclSpecs() (specs []*spec.Command) {
	for _, s := range spec.All() {
		specs = append(append(specs, s), s.Subcommands...)
	}
	return slices.DeleteFunc(specs, func(s *spec.Command) bool { return s.Origin != spec.OfRedis })
}

func selectorRule(r *differ.Rand, specs []*spec.Command) string {
	sign := r.Pick("+", "+", "-")
	switch r.IntN(8) {
	case 0, 1:
		return sign + "@" + r.Pick(append((spec.CatScripting<<1-1).Names(), "all", "all", "ALL", "nosuch")...)
	case 2:
		return sign + specs[r.IntN(len(specs))].Name
	case 3:
		return sign + r.Pick("get", "SET", "config", "config|GET", "select", "select|a", "select|B", "get|a", "acl|cat|a", "acl|no", "eval", "script|load")
	case 4, 5:
		return r.Pick("~", "~", "%R~", "%w~", "%RW~", "%WR~", "%X~") + r.Pick("a", "a*", "b?", "[ab]*", "?*", "")
	case 6:
		return "&" + r.Pick("a", "a*", "b?", "*")
	}
	return r.Pick("allkeys", "resetkeys", "resetkeys", "allchannels", "resetchannels", "resetchannels", "allcommands", "nocommands")
}

func userRules(r *differ.Rand, specs []*spec.Command) (rules []string) {
	for range r.IntN(4) {
		switch r.IntN(10) {
		case 0:
			rules = append(rules, r.Pick("on", "off", "nopass", "resetpass", ">a", ">b", "reset", "clearselectors", "skip-sanitize-payload", "sanitize-payload", ""))
		case 1:
			selector := "(" + selectorRule(r, specs) + " " + selectorRule(r, specs) + " " + selectorRule(r, specs) + ")"
			rules = append(rules, strings.SplitN(selector, " ", 1+r.IntN(3))...)
		default:
			rules = append(rules, selectorRule(r, specs))
		}
	}
	return rules
}

// anyCall makes a call whose arity and counts of keys fit, if nothing else does.
func anyCall(r *differ.Rand, specs []*spec.Command) []string {
	s := specs[r.IntN(len(specs))]
	if r.OneIn(4) {
		common := []*spec.Command{&spec.Get, &spec.Set, &spec.Select, &spec.Publish, &spec.Subscribe, &spec.PSubscribe, &spec.SSubscribe}
		s = common[r.IntN(len(common))]
	}
	args := strings.Split(s.Name, "|")
	for len(args) < max(s.Arity, -s.Arity) {
		args = append(args, r.Pick("a", "a1", "a*", "b", "b1", "c"))
	}
	if at := slices.IndexFunc(s.Keys, func(k spec.Key) bool { return k.Counted }); at >= 0 {
		args[s.Keys[at].Index] = "1"
	}
	return args
}

// TestACL stands apart from the families, since users are not data.
func TestACL(t *testing.T) {
	specs := aclSpecs()
	acl := func(r *differ.Rand, word string) differ.Command {
		return differ.Cmd("ACL", word, r.Pick("ann", "bob", "cy"))
	}
	setUser := func(r *differ.Rand) differ.Command { return acl(r, "SETUSER").With(userRules(r, specs)...) }
	dryRun := func(r *differ.Rand) differ.Command { return acl(r, "DRYRUN").With(anyCall(r, specs)...) }
	differ.Run(t, embedded.Start, setUser, setUser, dryRun, dryRun, dryRun, dryRun, dryRun, dryRun,
		func(r *differ.Rand) differ.Command { return acl(r, "GETUSER") },
		func(r *differ.Rand) differ.Command {
			if r.OneIn(10) {
				return acl(r, "DELUSER")
			}
			return differ.Cmd("ACL", r.Pick("LIST", "USERS"))
		})
}
