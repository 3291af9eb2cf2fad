package rdb

import "fmt"

// This file finds where a value ends. What is inside it is the Decoder's to judge.

// The types that are refused by name.
const (
	typeDraftModule Type = 6
	typeModule      Type = 7
	typeArray       Type = 28
)

// repeat reads a length and calls pass as often, or until the input fails.
func (in *input) repeat(pass func()) {
	for n := in.length(); n > 0 && in.err == nil; n-- {
		pass()
	}
}

func (in *input) passString() { in.storedString() }

func (in *input) passPair() {
	in.storedString()
	in.storedString()
}

func (in *input) passLengths(count int) {
	for range count {
		in.length()
	}
}

func (in *input) passValue(form Form) {
	switch form.Type {
	case typeList, typeSet, typeListZiplists:
		in.repeat(in.passString)
	case typeHash:
		in.repeat(in.passPair)
	case typeListListpacks:
		in.repeat(func() { in.length(); in.passString() })
	case typeZSetBinary:
		in.repeat(func() { in.passString(); in.take(8) })
	case typeZSetText:
		in.repeat(func() {
			in.passString()
			if sizeBytes := in.unsigned(1); sizeBytes < scoreNaN {
				in.take(int(sizeBytes))
			}
		})
	case typeTimedHash, typeTimedHashEarly:
		in.passTimedHash(form)
	case typeTimedListpack:
		in.take(8)
		in.passString()
	case typeStream, typeStreamTotals, typeStreamActivity, typeStreamProducers, typeStreamReleases:
		in.passStream(form.Type)
	default:
		in.passString()
	}
}

func (in *input) passTimedHash(form Form) {
	if form.Type == typeTimedHash {
		in.take(8)
	} else if form.ofValkey() {
		in.repeat(func() { in.passPair(); in.take(8) })
		return
	}
	in.repeat(func() { in.length(); in.passPair() })
}

func (in *input) passStream(t Type) {
	in.repeat(in.passPair)
	in.passLengths(3) // the entries, and the last ID
	if t >= typeStreamTotals {
		in.passLengths(5) // the first ID, the greatest deleted, and the entries added
	}
	in.repeat(func() { in.passGroup(t) })
	if t >= typeStreamProducers {
		in.passLengths(2) // the retention
		in.repeat(func() {
			in.passString()
			in.repeat(func() { in.passString(); in.passLengths(2) })
		})
		in.passLengths(2) // the totals
	}
}

func (in *input) passGroup(t Type) {
	passID := func() { in.take(idBytes) }
	in.passString()
	in.passLengths(2) // the last ID
	if t >= typeStreamTotals {
		in.length() // the entries read
	}
	in.repeat(func() { in.take(idBytes + 8); in.length() })
	in.repeat(func() {
		in.passString()
		if in.take(8); t >= typeStreamActivity {
			in.take(8)
		}
		in.repeat(passID)
	})
	if t >= typeStreamReleases {
		in.repeat(passID)
	}
}

// refusal names a value that is not read, whose key has just been passed.
func (in *input) refusal(form Form) error {
	switch {
	case form.Type == typeModule || form.Type == typeDraftModule:
		return moduleError("a value", in.length())
	case form.Type == typeArray && form.Version != versionValkey:
		return fmt.Errorf("%w: a value of the type array", ErrUnsupported)
	default:
		return fmt.Errorf("%w: unknown type byte %d", ErrCorrupt, form.Type)
	}
}

// keyMetadata passes what modules have attached to a key, and returns the error that
// refuses it, if there is any:
//
//	| classes | class 4: name 24 bits, version and flags 8 | tag, number or string | ... | 0 | class ...
func (in *input) keyMetadata() (refusal error) {
	const signed, unsigned, float, double, text = 1, 2, 3, 4, 5
	in.repeat(func() {
		refusal = fmt.Errorf("%w: a module's metadata of the class %q", ErrUnsupported, moduleName(in.unsigned(4)>>8, 4))
		for tag := in.length(); tag != 0; tag = in.length() {
			switch tag {
			case signed, unsigned:
				in.length()
			case float:
				in.take(4)
			case double:
				in.take(8)
			case text:
				in.passString()
			default:
				in.fail(refusal)
			}
		}
	})
	return refusal
}
