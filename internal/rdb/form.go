package rdb

import "encoding/binary"

// Type is the byte that says how a value is laid out.
type Type uint8

// The types that are read. Those of modules and arrays are not among them.
const (
	typeString        Type = 0
	typeList          Type = 1
	typeSet           Type = 2
	typeZSetText      Type = 3
	typeHash          Type = 4
	typeZSetBinary    Type = 5
	typeHashZipmap    Type = 9
	typeListZiplist   Type = 10
	typeSetIntset     Type = 11
	typeZSetZiplist   Type = 12
	typeHashZiplist   Type = 13
	typeListZiplists  Type = 14
	typeStream        Type = 15
	typeHashListpack  Type = 16
	typeZSetListpack  Type = 17
	typeListListpacks Type = 18
	// typeStreamTotals adds the stream's totals, and how much each group has read.
	typeStreamTotals Type = 19
	typeSetListpack  Type = 20
	// typeStreamActivity adds when each consumer was last active.
	typeStreamActivity Type = 21
	// typeTimedHashEarly is one layout in Valkey, and another in the release
	// candidates of Redis 7.4.
	typeTimedHashEarly     Type = 22
	typeTimedListpackEarly Type = 23
	typeTimedHash          Type = 24
	typeTimedListpack      Type = 25
	// typeStreamProducers adds the tokens of idempotent producers.
	typeStreamProducers Type = 26
	// typeStreamReleases adds each group's released entries.
	typeStreamReleases Type = 27
)

// The versions of the format, named for what they brought.
const (
	versionDump            = 6
	versionStream          = 9
	versionStreamTotals    = 10
	versionStreamActivity  = 11
	versionTimedHash       = 12
	versionStreamProducers = 13
	versionStreamReleases  = 14
	versionValkey          = 80
)

// Form is a value's type byte, and the version of the format that it comes with.
// The version only tells the families apart, since tools stamp old ones on new types.
type Form struct {
	Type    Type
	Version uint16
}

// ofValkey reports whether a type that the families disagree on has Valkey's
// meaning. Under a version too old for either, the one that was released wins.
func (f Form) ofValkey() bool { return f.Version == versionValkey || f.Version < versionTimedHash }

// SealValue appends the footer to a type byte and its value.
func SealValue(body []byte, version uint16) []byte {
	body = binary.LittleEndian.AppendUint16(body, version)
	return binary.LittleEndian.AppendUint64(body, checksum(body))
}

// UnsealValue is Unseal for a payload of either family's DUMP. It returns what
// follows the type byte.
func UnsealValue(payload []byte) (form Form, value []byte, err error) {
	if len(payload) < footerBytes {
		return Form{}, nil, ErrFooter
	}
	body := payload[:len(payload)-footerBytes]
	footer := reader{data: payload[len(body):]}
	form.Version = uint16(footer.unsigned(2))
	sum := footer.unsigned(8)
	switch {
	case form.Version > Version && form.Version != versionValkey, sum != 0 && sum != checksum(payload[:len(body)+2]):
		return Form{}, nil, ErrFooter
	case len(body) == 0:
		return Form{}, nil, ErrCorrupt
	}
	form.Type = Type(body[0])
	return form, body[1:], nil
}

// StringOfPayload returns the value in a sound payload of a string, which it may borrow.
func StringOfPayload(payload []byte) (s []byte, ok bool) {
	if len(payload) == 0 || Type(payload[0]) != typeString {
		return nil, false
	}
	_, value, err := UnsealValue(payload)
	if err == nil {
		s, _, err = CutString(value)
	}
	return s, err == nil
}
