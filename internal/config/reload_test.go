package config

import (
	"errors"
	"testing"
)

func TestOnSetSeesRepeatedValuesAndIsNotUndone(t *testing.T) {
	c, calls := New(), 0
	var failure error
	c.OnSet(func() error { calls++; return failure }, "tls-cert-file")
	for _, name := range []string{"tls-cert-file", "tls-cert-file", "tls-key-file"} {
		if err := c.Update([][2]string{{name, "a"}}, false); err != nil {
			t.Fatal(err)
		}
	}
	failure = errors.New("unreadable")
	if err := c.Update([][2]string{{"tls-cert-file", "b"}}, false); !errors.Is(err, failure) || calls != 3 {
		t.Errorf("after %d calls: %v", calls, err)
	}
	expect(t, c, "tls-cert-file", "a")
}
