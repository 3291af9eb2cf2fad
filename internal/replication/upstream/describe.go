package upstream

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/remote"
)

// Quoit's extension starts with REPLCONF quoit 1 incarnation ID, which other servers
// refuse. A Quoit primary answers with some lines in INFO's format. The replica then
// acknowledges each batch that it applies, unasked.
const (
	ExtensionOption   = "quoit"
	ExtensionVersion  = "1"
	IncarnationOption = "incarnation"
	// CopyOption, with the value no, asks for ErrNeedsCopy in place of a full sync.
	CopyOption = "copy"
)

// ErrNeedsCopy is the answer to a replica that wants no full sync, and cannot do without.
const ErrNeedsCopy remote.Refusal = "NOCONTINUE Only a full sync can bring this replica up to date"

// Description is what a primary says of itself. One that says nothing has the zero value.
type Description struct {
	// Extended is set for one that has Quoit's extension, and Redis for one that is Redis.
	Extended, Redis bool
	// Incarnation names its process.
	Incarnation string
	// ID and FormerID name its history, and the one that this continues.
	ID, FormerID string
	// FormerOffset is the length of that one's stream where this one took over.
	FormerOffset int64
	// Shard and Epoch are those of its stream's last marker. Leads says that it is that epoch's
	// primary now.
	Shard string
	Epoch uint64
	Leads bool
	// BeganEmpty is set if it is known to have started with no data, and to have
	// been given none by another server.
	BeganEmpty bool
}

// Text returns the extension's answer.
func (d Description) Text() string {
	return "run_id:" + d.Incarnation + "\r\nmaster_replid:" + d.ID + "\r\nmaster_replid2:" + d.FormerID +
		"\r\nsecond_repl_offset:" + strconv.FormatInt(d.FormerOffset+1, 10) +
		"\r\nepoch:" + strconv.FormatUint(d.Epoch, 10) + "\r\nbegan_empty:" + strconv.FormatBool(d.BeganEmpty) +
		"\r\nshard:" + d.Shard + "\r\nleads:" + strconv.FormatBool(d.Leads) + "\r\n"
}

func (l *Link) describe() error {
	if l.options.Incarnation != "" {
		request := []string{"REPLCONF", ExtensionOption, ExtensionVersion, IncarnationOption, l.options.Incarnation}
		if l.options.RefusesCopy {
			request = append(request, CopyOption, "no")
		}
		reply, err := l.conn.Do(request...)
		if err != nil {
			return err
		}
		if fields := ParseInfo(reply.Text); !reply.IsError() && fields["epoch"] != "" {
			l.Primary = describedBy(fields)
			l.Primary.Extended, l.Primary.BeganEmpty = true, fields["began_empty"] == "true"
			l.Primary.Shard, l.Primary.Leads = fields["shard"], fields["leads"] == "true"
			l.Primary.Epoch, err = strconv.ParseUint(fields["epoch"], 10, 64)
			return err
		}
	}
	// A replica's user need not be allowed INFO.
	reply, err := l.conn.Do("INFO")
	if err == nil && !reply.IsError() {
		fields := ParseInfo(reply.Text)
		l.Primary = describedBy(fields)
		l.Primary.Redis = fields["redis_version"] != "" && fields["valkey_version"] == ""
		// Keys that came from a log's commands, or from a primary's, are not counted as loaded.
		l.Primary.BeganEmpty = fields["rdb_last_load_keys_loaded"] == "0" && fields["aof_enabled"] == "0" &&
			cmp.Or(fields["total_net_repl_input_bytes"], "0") == "0"
	}
	return err
}

func describedBy(fields map[string]string) (d Description) {
	for name, id := range map[string]*string{"run_id": &d.Incarnation, "master_replid": &d.ID, "master_replid2": &d.FormerID} {
		if IsID(fields[name]) {
			*id = fields[name]
		}
	}
	next, _ := strconv.ParseInt(fields["second_repl_offset"], 10, 62) // without it, no history is continued
	d.FormerOffset = next - 1
	return d
}

// ParseInfo returns the fields of INFO's reply.
func ParseInfo(text string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), ":"); found {
			fields[name] = value
		}
	}
	return fields
}
