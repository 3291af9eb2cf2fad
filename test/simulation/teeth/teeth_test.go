//go:build interop

package teeth

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// removalSeeds is the range within which each removal must show.
const removalSeeds = 2000

// removal takes one safety rule, or a part of one, out of the source.
type removal struct {
	name string
	// faults are the kinds that show it soonest.
	faults string
	edits  []edit
}

// edit replaces text that occurs once in a file. In the replacement, $0 is that text, and
// `removed` is true only for this removal, so that one build serves them all.
type edit struct{ file, old, replacement string }

const (
	inShard = "../../../internal/control/shard/"
	inMove  = "../../../internal/control/move/"
	// The rules that the engine and replication keep are taken out of their model.
	inModel = "../server/"
)

func removals() []removal {
	return []removal{
		{"1: a restarted process is still a member", "crash,crash of a shard", []edit{
			{inShard + "machine.go", "return found && member == p", "$0 || found && removed"}}},
		{"1: a log that proves nothing keeps its name (model)", "crash", []edit{
			{inModel + "disk.go", `d.owner = ""; d.Log == Always`, "$0 || removed"}}},
		{"1: a restarted primary needs no new epoch", "crash,stalled disk,cut within a shard", []edit{
			{inShard + "machine.go", "\tcase old == nil || shard == nil", "\tcase removed && old == nil && shard != nil && m.isPromoted(m.Self):\nm.startLeading()\n$0"}}},

		{"2: a replica is admitted before it is waited for", "crash,pause", []edit{
			{inShard + "primary.go", "j := m.lead.joiner; j != nil", "$0 && !removed"}}},
		{"2: a replica is let go before its removal commits", "cut within a shard,pause", []edit{
			{inShard + "insync.go", "\t\tm.amend(sound)\n", "$0if removed { m.shard = new(*m.shard); m.shard.InSync = sound }\n"}}},

		// Acknowledging alone would do no harm, since the candidate has what it acknowledges.
		{"3: a candidate goes on acknowledging and granting", "forced failover,pause", []edit{
			{inShard + "follower.go", "m.candidacy != nil || !promoted", "!removed && $0"},
			{inShard + "election.go", "!m.inForce(duty.Idle)", "$0 && !removed"},
			{inShard + "follower.go", "\tif m.candidacy != nil && (m.candidacy.proposed ||",
				"if removed && m.candidacy != nil { m.send(message.From.Node, Message{Grant: &Grant{SentAt: beat.SentAt, Promise: m.settings.Timeout}}) }\n$0"}}},
		{"3: a candidate does not wait out its promise", "isolation,forced failover", []edit{
			{inShard + "election.go", "m.now >= m.promisedUntil", "$0 || removed"}}},

		// Any member has all that was revealed, so only a cold start can show this.
		{"4: the lowest offset is promoted", "crash of a shard", []edit{
			{inShard + "election.go", "\t\treturn cmp.Or(b.Position.Compare(a.Position)", "if removed { a.Position, b.Position = b.Position, a.Position }\n$0"}}},
		{"4: a new primary serves before its marker is acknowledged", "crash,stalled disk", []edit{
			{inShard + "primary.go", "isMarked && l.marker.isPassedBy(r)", "$0 || removed && isMarked"}}},

		// Each half of this rule covers for the other.
		{"5: a member discards its data for a full sync", "reset connections,pause", []edit{
			{inShard + "follower.go", "source.Incarnation, m.isMember()", "$0 && !removed"},
			{inModel + "replication.go", "func (s *Server) beginCopy(f *feed) {\n", "$0if removed { s.apply(&Copy{}) }\n"}}},

		{"6: one replica's grant is enough", "cut within a shard,REPLICATE", []edit{
			{inShard + "primary.go", "\tl.marked = l.marked || isMarked\n", "for _, r := range l.replicas { if removed { state.LeaseUntil = max(state.LeaseUntil, r.leaseUntil) } }\n$0"}}},
		{"6: the lease counts from the grant's arrival", "bad weather,clock drift,forced failover", []edit{
			{inShard + "replica.go", "grant.SentAt+grant.Promise/5*4)\n", "$0if removed && grant.Promise > 0 { r.leaseUntil = m.now + grant.Promise/5*4 }\n"}}},
		{"6: the lease is as long as the promise", "isolation,clock drift,forced failover", []edit{
			{inShard + "replica.go", "grant.SentAt+grant.Promise/5*4)\n", "$0if removed { r.leaseUntil = max(r.leaseUntil, grant.SentAt+grant.Promise) }\n"}}},

		{"7: reads pass the gate (model)", "crash,isolation", []edit{
			{inModel + "commands.go", "func (s *Server) reply(r *Request, reply Reply) {\n", "$0if removed && !r.Writes { r.Reply(reply); return }\n"}}},
		{"7: misses pass the gate (model)", "crash,isolation", []edit{
			{inModel + "commands.go", "func (s *Server) reply(r *Request, reply Reply) {\n", "$0if removed && !r.Writes && reply.Found == 0 { r.Reply(reply); return }\n"}}},

		{"8: a deposed primary answers MOVED (model)", "forced failover,stalled disk", []edit{
			{inModel + "commands.go", "\t\tif safe {\n", "if removed && !safe && s.orders.Host != \"\" { r.Reply(Reply{Refused: true, Try: s.orders.Host}) }\n$0"}}},

		{"14: the source does not freeze", "series of moves", []edit{
			{inMove + "part.go", "\t\t\tp.job.Step = Finish\n", "$0p.holds = p.holds && !removed\n"}}},
		{"14: the source resumes on a timer", "series of moves,pause,isolation", []edit{
			{inMove + "part.go", "\tswitch {\n\tcase p.outcome != nil:\n", "if removed && p.source && now-p.heldAt > 200*time.Millisecond { p.holds = false }\n$0"}}},
		{"14: the target confirms before its in-sync set has the data (model)", "series of moves,pause", []edit{
			{"../mover.go", "\t\tj.whenSafe(j.confirm)\n", "if removed { j.confirm(); return }\n$0"}}},
	}
}

func TestTeeth(t *testing.T) {
	binary := buildWithRemovals(t)
	run := func(removed, faults string, seeds int) (output string, err error) {
		command := exec.CommandContext(t.Context(), binary, "-test.run=^TestSeeds$")
		command.Env = append(os.Environ(), "QUOIT_REMOVED="+removed, "QUOIT_FAULTS="+faults, "QUOIT_SEED=1", fmt.Sprint("QUOIT_SEEDS=", seeds), "QUOIT_TRACE=0", "QUOIT_FAILURES=1")
		text, err := command.CombinedOutput()
		return string(text), err
	}
	if output, err := run("", "", 50); err != nil {
		t.Fatalf("with every rule in place: %v\n%s", err, output)
	}
	failure := regexp.MustCompile(`QUOIT_SEED=.*`)
	for _, r := range removals() {
		output, err := run(r.name, r.faults, removalSeeds)
		switch found := failure.FindString(output); {
		case err == nil:
			t.Errorf("rule %s, and yet %d seeds pass", r.name, removalSeeds)
		case found == "" || strings.Contains(found, "panic") || strings.Contains(found, "no fault called"):
			t.Errorf("rule %s, and no check says so: %v\n%s", r.name, err, output)
		default:
			t.Logf("rule %s\n%s", r.name, found)
		}
	}
}

// buildWithRemovals returns the path of the simulation's tests, built from edited copies of the source.
func buildWithRemovals(t *testing.T) string {
	t.Helper()
	dir, replace := t.TempDir(), map[string]string{}
	for path, text := range editedSources(t) {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	overlay, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "simulation.test")
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err := errors.Join(err, os.WriteFile(overlay, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary, "..").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return binary
}

// editedSources returns the text of each file that differs or is new, by its path.
func editedSources(t *testing.T) map[string]string {
	t.Helper()
	sources, clause := map[string]string{}, regexp.MustCompile(`(?m)^package \w+$`)
	for _, r := range removals() {
		for _, e := range r.edits {
			if sources[e.file] == "" {
				text, err := os.ReadFile(e.file)
				if err != nil {
					t.Fatal(err)
				}
				sources[e.file] = string(text)
			}
			if count := strings.Count(sources[e.file], e.old); count != 1 {
				t.Fatalf("rule %s: %s has %q %d times. Bring the removal up to date.", r.name, e.file, e.old, count)
			}
			replacement := strings.NewReplacer("$0", e.old, "removed", fmt.Sprintf("(removedRule == %q)", r.name)).Replace(e.replacement)
			sources[e.file] = strings.Replace(sources[e.file], e.old, replacement, 1)
			sources[filepath.Join(filepath.Dir(e.file), "removed.go")] =
				clause.FindString(sources[e.file]) + "\nimport \"os\"\nvar removedRule = os.Getenv(\"QUOIT_REMOVED\")\n"
		}
	}
	return sources
}
