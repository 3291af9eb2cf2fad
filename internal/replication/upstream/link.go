// Package upstream is the replica's end of Redis's replication protocol: the
// handshake, PSYNC, the framing of the dump, the stream and its acknowledgements.
// It knows nothing of what the bytes mean, so a replica and an import share it.
//
// The order is Connect, Sync, ReadDump after a full sync, and then Read. Ack and
// KeepAlive may be called from any goroutine once Sync has returned.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/resp"
)

// IDBytes is the length of the name of a history.
const IDBytes = 40

// valkeyVersion makes Valkey send its newest format, without which it refuses data
// that only that can hold.
const valkeyVersion = "9.1.0"

// Options says whom to follow, and as whom.
type Options struct {
	Addr           string
	Remote         remote.Options
	User, Password string
	// Port and IP are the address that the primary reports; by default, 0 and the link's.
	Port, IP string
	// Incarnation, unless empty, offers Quoit's extension in that process's name.
	Incarnation string
	// RefusesCopy asks a primary that has the extension not to start a full sync.
	RefusesCopy bool
	// SpillDir takes what arrives of the stream while the dump still does.
	SpillDir string
}

// Link is a connection to a primary.
type Link struct {
	// Primary is what it said of itself.
	Primary Description

	options Options
	ctx     context.Context
	cancel  context.CancelFunc
	conn    *remote.Conn
	// dump is conn, or a second connection if the primary sends both at once.
	dump   *remote.Conn
	ahead  *readAhead
	stream io.Reader

	sending sync.Mutex
}

// Connect shakes hands. The link ends with the context, and must be closed.
func Connect(ctx context.Context, o Options) (*Link, error) {
	l := &Link{options: o}
	l.ctx, l.cancel = context.WithCancel(ctx)
	var err error
	if l.conn, err = l.dial(); err == nil {
		err = l.introduce()
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	l.dump, l.stream = l.conn, l.conn.Reader
	return l, nil
}

func (l *Link) dial() (*remote.Conn, error) {
	conn, err := remote.Dial(l.ctx, l.options.Addr, l.options.Remote)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(l.ctx, conn.Close)
	if l.options.Password != "" {
		if err := conn.Auth(l.options.User, l.options.Password); err != nil {
			return nil, fmt.Errorf("logging in: %w", err)
		}
	}
	return conn, nil
}

func (l *Link) introduce() error {
	o := l.options
	requests := [][]string{
		{"REPLCONF", "listening-port", cmp.Or(o.Port, "0")},
		{"REPLCONF", "capa", "eof", "capa", "psync2", "capa", "rdb-channel-repl"},
	}
	if o.IP != "" {
		requests = append(requests, []string{"REPLCONF", "ip-address", o.IP})
	}
	// A primary may refuse any of these. If that matters, it will refuse PSYNC too.
	if _, err := l.conn.Pipeline(requests); err != nil {
		return err
	}
	if err := l.describe(); err != nil || l.Primary.Extended || l.Primary.Redis {
		return err
	}
	_, err := l.conn.Do("REPLCONF", "version", valkeyVersion)
	return err
}

// Addrs returns the link's own end, and the primary's.
func (l *Link) Addrs() (local, primary string) { return l.conn.Addrs() }

// Interrupt makes every call fail. Any goroutine may call it.
func (l *Link) Interrupt() { l.cancel() }

// Close releases the link.
func (l *Link) Close() {
	if l.cancel(); l.ahead != nil {
		l.ahead.close()
	}
}

// Place is a point in a history: after the first Offset bytes of the stream named ID.
// The zero Place is in none.
type Place struct {
	ID     string
	Offset int64
}

// Start is where a primary's stream will begin.
type Start struct {
	Place
	// Full means that a dump of the data at that place comes first.
	Full bool
}

// Sync asks for the stream from a place. With failover, it also asks the other
// server, a replica, to become the primary. If it says no, the error is a remote.Refusal.
func (l *Link) Sync(from Place, failover bool) (Start, error) {
	request := []string{"PSYNC", "?", "-1"}
	if from.ID != "" {
		request = []string{"PSYNC", from.ID, strconv.FormatInt(from.Offset+1, 10)}
	}
	if failover {
		request = append(request, "FAILOVER")
	}
	words, err := ask(l.conn, request)
	if err == nil && len(words) == 2 && words[0] == "RDBCHANNELSYNC" {
		words, err = l.openDumpChannel(words[1])
	}
	switch {
	case err != nil:
		return Start{}, err
	case len(words) == 1 && words[0] == "CONTINUE" && from.ID != "":
		return Start{Place: from}, nil
	case len(words) == 2 && words[0] == "CONTINUE" && from.ID != "" && IsID(words[1]):
		return Start{Place: Place{words[1], from.Offset}}, nil
	case len(words) == 3 && words[0] == "FULLRESYNC" && IsID(words[1]):
		if offset, err := strconv.ParseUint(words[2], 10, 62); err == nil {
			return Start{Place{words[1], int64(offset)}, true}, nil
		}
	}
	return Start{}, fmt.Errorf("%w: PSYNC got %.100q", resp.ErrMalformedReply, words)
}

// IsID reports whether text can name a history or a process.
func IsID(text string) bool {
	return len(text) == IDBytes && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}

// ask sends a request, and returns the words of its status reply.
func ask(conn *remote.Conn, request []string) ([]string, error) {
	if err := conn.Send(request...); err != nil {
		return nil, err
	}
	line, err := readLine(conn)
	if err != nil {
		return nil, err
	}
	return strings.Fields(strings.TrimPrefix(line, "+")), nil
}

// readLine skips the empty lines by which a busy primary shows that it is alive. It
// makes a Refusal of an error reply.
func readLine(conn *remote.Conn) (string, error) {
	for {
		raw, err := conn.Reader.ReadSlice('\n')
		switch line := strings.TrimSpace(string(raw)); {
		case err != nil:
			return "", err
		case strings.HasPrefix(line, "-"):
			return "", remote.Refusal(line[1:])
		case line != "":
			return line, nil
		}
	}
}

// openDumpChannel takes up Redis 8's offer to send the dump on a second connection.
// The stream then starts at once, and cannot overflow the primary's buffer.
func (l *Link) openDumpChannel(clientID string) (words []string, err error) {
	if l.dump, err = l.dial(); err != nil {
		return nil, err
	}
	_, err = l.dump.Call(resp.KindStatus, "REPLCONF", "capa", "eof", "rdb-only", "1", "rdb-channel", "1", "main-ch-client-id", clientID)
	if err == nil {
		words, err = ask(l.dump, []string{"PSYNC", "?", "-1"})
	}
	if err == nil {
		l.ahead = startReadAhead(l.conn.Reader, l.options.SpillDir)
		l.stream = io.MultiReader(l.ahead, l.conn.Reader)
	}
	return words, err
}

// Read reads the stream.
func (l *Link) Read(room []byte) (int, error) {
	n, err := l.stream.Read(room)
	if errors.Is(err, io.EOF) {
		err = errors.New("the primary closed the connection")
	}
	return n, err
}

// NotSynced is Ack's syncedOffset for a replica that has no log.
const NotSynced = -1

// Ack says how much of the stream has been applied, and how much is on disk. After a
// dump, the stream may not start before the first.
func (l *Link) Ack(offset, syncedOffset int64) error {
	request := []string{"REPLCONF", "ACK", strconv.FormatInt(offset, 10)}
	if syncedOffset != NotSynced {
		request = append(request, "FACK", strconv.FormatInt(syncedOffset, 10))
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	return l.conn.Send(request...)
}

// KeepAlive shows that the replica is alive while it cannot yet Ack.
func (l *Link) KeepAlive() error {
	l.sending.Lock()
	defer l.sending.Unlock()
	return l.conn.Write([]byte("\n"))
}
