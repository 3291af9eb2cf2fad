package rdb

// Aux is one of the named facts that a dump states about itself.
type Aux struct{ Name, Value string }

// The opcodes of a dump, which stand where a value's type byte may.
const (
	// opKeyMetadata, in Redis, precedes a key with what modules have attached to it.
	opKeyMetadata = 0xf3
	// opSlotImport, in Valkey, is followed by a string, a length, and as many pairs of
	// lengths: the name of a move of slots to the server, and their ranges.
	opSlotImport = 0xf3
	// opSlotSizes is followed by three lengths: a slot, its keys, and those with deadlines.
	opSlotSizes = 0xf4
	// opModuleAux is followed by a module's ID, and data of its own.
	opModuleAux = 0xf7
	// OpIdle and OpFrequency precede a key, with a length in seconds or one byte.
	OpIdle      = 0xf8
	OpFrequency = 0xf9
	// OpAux is followed by two strings.
	OpAux = 0xfa
	// OpResize is followed by two lengths: the database's keys, and those with deadlines.
	OpResize = 0xfb
	// OpDeadlineMs and OpDeadlineSeconds precede a key, with 8 or 4 bytes, little-endian.
	OpDeadlineMs      = 0xfc
	OpDeadlineSeconds = 0xfd
	// OpSelect is followed by a length, the database of the keys that follow.
	OpSelect = 0xfe
	// OpEnd is followed, from version 5, by the checksum of all up to and including it.
	OpEnd = 0xff
)
