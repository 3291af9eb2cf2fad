package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// readFieldDeadlines adds an entry for each field of a hash that has a deadline,
// so that it is compared as a key's is. contents is the reply to HGETALL.
func (s Set) readFieldDeadlines(conn *client.Conn, name, key string, contents resp.Value) error {
	var fields []string
	for pair := range slices.Chunk(client.Strings(contents), 2) {
		fields = append(fields, pair[0])
	}
	if len(fields) == 0 {
		delete(s, name) // every field had expired
		return nil
	}
	deadlines, err := conn.Do(append([]string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(fields))}, fields...)...)
	if err != nil {
		return err
	}
	if strings.HasPrefix(deadlines.Text, "ERR unknown command") {
		return nil // Redis 7.0
	}
	if len(deadlines.Elems) != len(fields) {
		return fmt.Errorf("the deadlines of %d fields are %.200s", len(fields), deadlines)
	}
	for i, deadline := range deadlines.Elems {
		if deadline.Int != -1 {
			s[fmt.Sprintf("field %q of %s", fields[i], name)] = entry{value: "a deadline", deadlineMs: deadline.Int}
		}
	}
	return nil
}
