package spec

// This file holds the keys whose place or mode depends on a command's options.

// options lists a command's options that take values, so that a value which
// happens to spell a keyword is not mistaken for one.
type options []struct {
	word   string
	values int
}

// valuesAfter returns how many arguments belong to the option that arg names.
func (o options) valuesAfter(arg []byte) int {
	for _, option := range o {
		if isWord(arg, option.word) {
			return option.values
		}
	}
	return 0
}

// afterFirst returns the position that follows the first use of keyword among
// the options from start on, or 0 if nothing does.
func (o options) afterFirst(args [][]byte, start int, keyword string) int {
	for i := start; i+1 < len(args); i += 1 + o.valuesAfter(args[i]) {
		if isWord(args[i], keyword) {
			return i + 1
		}
	}
	return 0
}

// lastValue returns a locator for the value of an option that may be repeated,
// in which case the last use wins.
func (o options) lastValue(start int, keyword string) func(args [][]byte) int {
	return func(args [][]byte) int {
		last := 0
		for i := o.afterFirst(args, start, keyword); i != 0; i = o.afterFirst(args, i+1, keyword) {
			last = i
		}
		return last
	}
}

// isWord reports whether arg is word, ignoring the case of ASCII letters only.
func isWord(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if upper(b) != upper(word[i]) {
			return false
		}
	}
	return true
}

func upper(b byte) byte {
	if 'a' <= b && b <= 'z' {
		return b - 'a' + 'A'
	}
	return b
}

var (
	// sortPatterns stands for the keys that BY and GET build from the elements.
	sortPatterns    = Key{Step: 1, Mode: RO | Access}
	sortDestination = Key{
		Step: 1, Mode: OW | Update,
		locate: options{{"LIMIT", 2}, {"BY", 1}, {"GET", 1}}.lastValue(2, "STORE"),
	}
)

// geoRadiusKeys describes a search whose options begin at start.
func geoRadiusKeys(start int) []Key {
	known := options{{"COUNT", 1}, {"STORE", 1}, {"STOREDIST", 1}}
	destination := func(keyword string) Key {
		return Key{
			Index: start, Keyword: keyword, Step: 1, Mode: OW | Update,
			locate: known.lastValue(start, keyword),
		}
	}
	return []Key{at(1, RO|Access), destination("STORE"), destination("STOREDIST")}
}

// streamKeys describes a read whose STREAMS stands no earlier than earliest.
// Keys fill the first half of what follows it, and IDs the second.
func streamKeys(earliest int) []Key {
	known := options{{"GROUP", 2}, {"COUNT", 1}, {"BLOCK", 1}, {"CLAIM", 1}}
	return []Key{{
		Index: earliest, Keyword: "STREAMS", Last: -1, Limit: 2, Step: 1, Mode: RO | Access,
		locate: func(args [][]byte) int { return known.afterFirst(args, 1, "STREAMS") },
	}}
}

// MIGRATE takes either one key, or an empty string there and a list after KEYS.
var migrateKeys = []Key{
	{Index: migrateKeyIndex, Step: 1, Mode: RW | Access | Delete, locate: migrateKey},
	{Index: -2, Keyword: "KEYS", Last: -1, Step: 1, Mode: RW | Access | Delete | Incomplete, locate: migrateList},
}

const (
	migrateKeyIndex     = 3
	migrateOptionsIndex = 6
)

func migrateKey(args [][]byte) int {
	if migrateList(args) != 0 {
		return 0
	}
	return migrateKeyIndex
}

func migrateList(args [][]byte) int {
	return options{{"AUTH", 1}, {"AUTH2", 2}}.afterFirst(args, migrateOptionsIndex, "KEYS")
}

// setMode reads every argument after the value as an option, as Redis does. A
// mistake can only ask for more permission than the command needs.
func setMode(args [][]byte) Mode {
	mode := OW | Update
	for _, arg := range args[3:] {
		if isWord(arg, "GET") {
			return RW | Access | Update
		}
		if isComparison(arg) {
			mode = RW | Update
		}
	}
	return mode
}

func delExMode(args [][]byte) Mode {
	for _, arg := range args[2:] {
		if isComparison(arg) {
			return RW | Delete
		}
	}
	return RM | Delete
}

func isComparison(arg []byte) bool {
	return isWord(arg, "IFEQ") || isWord(arg, "IFNE") || isWord(arg, "IFDEQ") || isWord(arg, "IFDNE")
}

// bitFieldMode takes anything but well-formed reads for a write.
func bitFieldMode(args [][]byte) Mode {
	reads := options{{"GET", 2}, {"OVERFLOW", 1}}
	for i := 2; i < len(args); i++ {
		values := reads.valuesAfter(args[i])
		i += values
		if values == 0 || i >= len(args) {
			return RW | Access | Update
		}
	}
	return RO | Access
}
