package spec

import "strings"

// Flag is a set of a command's properties.
type Flag uint32

// The flags that COMMAND reports, in its order.
const (
	Write Flag = 1 << iota
	ReadOnly
	DenyOOM
	Admin
	PubSub
	NoScript
	Blocking
	Loading
	Stale
	SkipMonitor
	SkipSlowlog
	Asking
	Fast
	NoAuth
	NoMandatoryKeys
	NoAsyncLoading
	NoMulti
	AllowBusy
)

const flagNames = `write readonly denyoom admin pubsub noscript blocking loading stale
	skip_monitor skip_slowlog asking fast no_auth no_mandatory_keys no_async_loading
	no_multi allow_busy`

// Names returns the flags as COMMAND spells them.
func (f Flag) Names() []string { return namesOf(f, flagNames) }

// Category is a set of ACL categories.
type Category uint32

// The ACL categories, in the order of ACL CAT.
const (
	CatKeyspace Category = 1 << iota
	CatRead
	CatWrite
	CatSet
	CatSortedSet
	CatList
	CatHash
	CatString
	CatArray
	CatBitmap
	CatHyperLogLog
	CatGeo
	CatStream
	CatPubSub
	CatAdmin
	CatFast
	CatSlow
	CatBlocking
	CatDangerous
	CatConnection
	CatTransaction
	CatScripting
)

const categoryNames = `keyspace read write set sortedset list hash string array bitmap
	hyperloglog geo stream pubsub admin fast slow blocking dangerous connection
	transaction scripting`

// Names returns the categories' names, without the leading @.
func (c Category) Names() []string { return namesOf(c, categoryNames) }

// CategoryNamed returns the category with a name, in any case and without the
// leading @, or 0 if there is none.
func CategoryNamed(name []byte) Category {
	for bit, known := range strings.Fields(categoryNames) {
		if isWord(name, known) {
			return 1 << bit
		}
	}
	return 0
}

// Tip is a set of hints for clients and proxies that span several servers.
type Tip uint16

// The tips: how repeatable a reply is, which servers should get the request,
// and how their responses combine.
const (
	NondeterministicOutput Tip = 1 << iota
	RequestAllNodes
	RequestAllShards
	RequestMultiShard
	RequestSpecial
	ResponseOneSucceeded
	ResponseAllSucceeded
	ResponseAggLogicalAnd
	ResponseAggMin
	ResponseAggSum
	ResponseSpecial
	NondeterministicOutputOrder
)

const tipNames = `nondeterministic_output
	request_policy:all_nodes request_policy:all_shards request_policy:multi_shard
	request_policy:special
	response_policy:one_succeeded response_policy:all_succeeded
	response_policy:agg_logical_and response_policy:agg_min response_policy:agg_sum
	response_policy:special
	nondeterministic_output_order`

// Names returns the tips as COMMAND spells them.
func (t Tip) Names() []string { return namesOf(t, tipNames) }

// Mode is a set of the ways in which a command uses a key.
type Mode uint16

// A key has exactly one of the first four modes, which say what happens to the
// stored value. The next four say what the caller can learn or change, and so
// which permissions it needs.
const (
	RO     Mode = 1 << iota // only read
	RW                      // read and changed
	OW                      // overwritten unread
	RM                      // removed unread
	Access                  // its contents are returned or copied
	Update                  // its contents may be replaced
	Insert                  // it only gains contents
	Delete                  // it loses contents

	NotKey        // not a key, but routed like one: a shard channel
	Incomplete    // a client that follows the Key may miss some keys
	VariableFlags // the arguments may narrow the mode
)

const modeNames = "RO RW OW RM access update insert delete not_key incomplete variable_flags"

// Names returns the modes as COMMAND spells them.
func (m Mode) Names() []string { return namesOf(m, modeNames) }

// namesOf picks the names of a set's bits from a list that has the lowest first.
func namesOf[Bits ~uint16 | ~uint32](set Bits, list string) []string {
	var names []string
	for name := range strings.FieldsSeq(list) {
		if set&1 != 0 {
			names = append(names, name)
		}
		set >>= 1
	}
	return names
}
