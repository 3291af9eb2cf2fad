package simulation

import "encoding/json"

// meter counts what each site sends and receives. A nil meter counts nothing.
type meter struct {
	messages, bytes map[*site]int
}

func count[M any](m *meter, from, to *site, message M) {
	if m == nil {
		return
	}
	encoded, err := json.Marshal(message)
	if err != nil {
		from.Failf("a message cannot be encoded: %w", err)
	}
	for _, s := range []*site{from, to} {
		m.messages[s]++
		m.bytes[s] += len(encoded)
	}
}
