package slot

import "testing"

func TestMatching(t *testing.T) {
	for pattern, key := range map[string]string{"{user}*": "user", "a{user}?[x]{other}": "user", "plain": "plain", "{}{x}": "{}{x}", "": ""} {
		if got, id := Matching([]byte(pattern)), Of([]byte(key)); got != (Range{id, id}) {
			t.Errorf("%q is confined to %v, want %d", pattern, got, id)
		}
	}
	for _, pattern := range []string{"*", "*{user}", "{us?r}", "{user*", "{}{user}*", `\{user}`, `{us\er}`, "[{]user}", "}{*"} {
		if got := Matching([]byte(pattern)); got.Len() != Count {
			t.Errorf("%q is confined to %v", pattern, got)
		}
	}
}
