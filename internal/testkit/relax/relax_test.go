package relax_test

import (
	"bufio"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

func TestRulesIgnoreOnlyWhatTheyName(t *testing.T) {
	// Replies are RESP with spaces for line ends.
	for _, c := range []struct{ rule, reply, same, different string }{
		{"sorted", "*2 +a +b", "*2 +b +a", "~2 +a +b"},
		{"sorted", "*2 +0 *2 +a +b", "*2 +0 *2 +b +a", "*2 *2 +a +b +0"},
		{"pairs", "*4 +a +1 +b +2", "*4 +b +2 +a +1", "*4 +a +2 +b +1"},
		{"pairs", "%2 +a +1 +b +2", "%2 +b +2 +a +1", "%2 +1 +a +b +2"},
		{"pairs", "*2 *2 +a +1 *2 +b +2", "*2 *2 +b +2 *2 +a +1", "*2 *2 +1 +a *2 +b +2"},
		{"shape", "*2 $1 a :1", "*2 $2 bc :2", "*2 $-1 :1"},
		{"kind", "*1 :1", "*0", "*-1"},
		{"approx 5", ":100", ":95", ":94"},
		{"approx 5", ":-1", ":-1", ":-2"},
		{"approx 0.1", ",-1.5", ",-1.55", "$4 -1.5"},
		{"prefix 11", "-ERRa", "-ERRb", "-ERa"},
	} {
		rule, err := relax.Parse(c.rule)
		if err != nil {
			t.Fatal(err)
		}
		render := func(reply string) string {
			v, err := resp.ReadValue(bufio.NewReader(strings.NewReader(strings.ReplaceAll(reply+" ", " ", "\r\n"))))
			if err != nil {
				t.Fatal(err)
			}
			return rule.Render(v)
		}
		if !rule.Match(render(c.reply), render(c.same)) || rule.Match(render(c.reply), render(c.different)) {
			t.Errorf("%s: %q should match %q and not %q", c.rule, c.reply, c.same, c.different)
		}
	}
}
