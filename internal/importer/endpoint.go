package importer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/quoitdb/quoit/internal/remote"
)

// replyTimeout is long because a paused or busy server is no reason to start again.
const replyTimeout = 5 * time.Minute

// Endpoint is a server, any one node of a cluster, or a dump file.
type Endpoint struct {
	// Path is set for a file, and nothing else is.
	Path string
	remote.Endpoint
}

func (e Endpoint) String() string { return cmp.Or(e.Path, e.Addr) }

// ParseEndpoint reads the path of a file, or what remote.ParseEndpoint does.
func ParseEndpoint(text string, a remote.Access) (Endpoint, error) {
	if _, err := os.Stat(text); err == nil {
		return Endpoint{Path: text}, nil
	}
	server, err := remote.ParseEndpoint(text, a)
	if errors.Is(err, remote.ErrNoAddress) {
		err = fmt.Errorf("%q is not host:port, a URL or a file that exists", server.Addr)
	}
	return Endpoint{Endpoint: server}, err
}
