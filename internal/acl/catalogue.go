package acl

import (
	"strings"

	"github.com/quoitdb/quoit/internal/spec"
)

// otherCommands names the commands of Redis and Valkey that may have no spec.
// Users' files mention them, and must load. A container's line gives its
// subcommands after a colon. A spec of the same name takes precedence.
const otherCommands = `
	arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset
	arnext arop arring arscan arseek arset
	vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim
	asking clusterscan readonly readwrite sflush
	bgrewriteaof bgsave lastsave save
	failover psync replconf replicaof role slaveof sync
	eval eval_ro evalsha evalsha_ro fcall fcall_ro
	client: capa import-source
	cluster: addslots addslotsrange bumpepoch cancelslotmigrations count-failure-reports countkeysinslot
	cluster: delslots delslotsrange failover flushslot flushslots forget getkeysinslot getslotmigrations
	cluster: help info keyslot links meet migrateslots migration myid myshardid nodes replicas replicate
	cluster: reset saveconfig set-config-epoch setslot shards slaves slot-stats slots syncslots
	commandlog: get help len reset
	function: delete dump flush help kill list load restore stats
	module: load loadex unload
	script: debug exists flush help kill load show`

// catalogue holds every command and subcommand that a rule may name. Rules use a
// command's original name, whatever rename-command has made of it.
type catalogue map[string]knownCommand

type knownCommand struct {
	spec        *spec.Command
	isContainer bool
}

func newCatalogue() catalogue {
	c := catalogue{}
	add := func(s *spec.Command, isContainer bool) {
		if _, found := c[s.Name]; !found {
			c[s.Name] = knownCommand{s, isContainer}
		}
	}
	for _, s := range spec.All() {
		add(s, s.Subcommands != nil)
		for _, sub := range s.Subcommands {
			add(sub, false)
		}
	}
	for line := range strings.Lines(otherCommands) {
		prefix := ""
		if container, words, found := strings.Cut(strings.TrimSpace(line), ":"); found {
			add(&spec.Command{Name: container}, true)
			prefix, line = container+"|", words
		}
		for word := range strings.FieldsSeq(line) {
			add(&spec.Command{Name: prefix + word}, false)
		}
	}
	return c
}
