package cluster

import "github.com/quoitdb/quoit/internal/resp"

// fields is a map in a reply, for when its size is not known ahead.
type fields []field

type field struct {
	name, text string
	number     int64
	isNumber   bool
}

func (f *fields) text(name, text string) { *f = append(*f, field{name: name, text: text}) }

func (f *fields) number(name string, n int64) {
	*f = append(*f, field{name: name, number: n, isNumber: true})
}

func (f fields) write(w *resp.Writer) {
	w.Map(len(f))
	for _, field := range f {
		w.BulkString(field.name)
		if field.isNumber {
			w.Int64(field.number)
		} else {
			w.BulkString(field.text)
		}
	}
}
