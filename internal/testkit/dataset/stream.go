package dataset

import (
	"fmt"
	"slices"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// readStreamState adds a stream's totals, groups and consumers. The time of a
// delivery is compared as a deadline is. A group's lag is not stored, and versions
// work it out differently.
func (s Set) readStreamState(conn *client.Conn, name, key string) error {
	info, err := conn.Do("XINFO", "STREAM", key, "FULL", "COUNT", "0")
	if err != nil {
		return err
	}
	if info.IsError() {
		return fmt.Errorf("XINFO answers %s", info)
	}
	s["totals of "+name] = summary(info, "last-generated-id", "max-deleted-entry-id", "entries-added",
		"recorded-first-entry-id", "idmp-duration", "idmp-maxsize", "iids-added")
	for _, group := range property(info, "groups").Elems {
		groupName := fmt.Sprintf("group %s of %s", property(group, "name"), name)
		s[groupName] = summary(group, "last-delivered-id", "entries-read", "nacked-count")
		for _, consumer := range property(group, "consumers").Elems {
			s[fmt.Sprintf("consumer %s in %s", property(consumer, "name"), groupName)] = summary(consumer, "pel-count")
		}
		for _, pending := range property(group, "pending").Elems {
			id, owner, deliveredMs, deliveries := pending.Elems[0], pending.Elems[1], pending.Elems[2].Int, pending.Elems[3]
			s[fmt.Sprintf("pending %s in %s", id, groupName)] = entry{value: fmt.Sprint(owner, deliveries), deadlineMs: deliveredMs}
		}
	}
	return nil
}

func property(v resp.Value, name string) resp.Value {
	for pair := range slices.Chunk(v.Elems, 2) {
		if pair[0].Text == name {
			return pair[1]
		}
	}
	// Older servers leave out what they cannot change from the default.
	return resp.Value{Kind: resp.KindInteger, Int: map[string]int64{"idmp-duration": 100, "idmp-maxsize": 100}[name]}
}

func summary(v resp.Value, names ...string) (e entry) {
	for _, name := range names {
		e.value += fmt.Sprintf("%s %s; ", name, property(v, name))
	}
	return e
}
