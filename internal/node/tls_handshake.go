package node

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/netloop"
)

const handshakeTimeout = 10 * time.Second

// handshakes greets TLS clients, each on a goroutine of its own so that no loop
// waits for a peer or a signature. At most maxclients are in progress.
type handshakes struct {
	log       *slog.Logger
	tlsConfig func() *tls.Config
	accept    func(conn net.Conn, user string)
	limit     *config.Int
	userField *config.String
	timeout   time.Duration

	stopping   context.Context //nolint:containedctx // it is the lifetime of the node
	cancel     context.CancelFunc
	inProgress atomic.Int64
	goroutines sync.WaitGroup
}

func newHandshakes(cfg *config.Config, log *slog.Logger, tlsConfig func() *tls.Config, accept func(net.Conn, string)) *handshakes {
	h := &handshakes{
		log: log, tlsConfig: tlsConfig, accept: accept, timeout: handshakeTimeout,
		limit: cfg.Int("maxclients"), userField: cfg.String("tls-auth-clients-user"),
	}
	h.stopping, h.cancel = context.WithCancel(context.Background())
	return h
}

// begin takes over a new connection, and does not wait.
func (h *handshakes) begin(nc net.Conn) {
	if h.inProgress.Add(1) > h.limit.Load() {
		h.inProgress.Add(-1)
		h.log.Debug("too many TLS handshakes are in progress", "client", nc.RemoteAddr())
		_ = nc.Close()
		return
	}
	h.goroutines.Go(func() {
		ctx, cancel := context.WithTimeout(h.stopping, h.timeout)
		defer cancel()
		conn := netloop.NewTLSConn(nc, h.tlsConfig())
		err := conn.HandshakeContext(ctx)
		h.inProgress.Add(-1)
		if err != nil {
			h.log.Debug("a TLS handshake failed", "client", nc.RemoteAddr(), "error", err)
			_ = nc.Close()
			return
		}
		h.accept(conn, certifiedUser(conn.ConnectionState(), h.userField.Load()))
	})
}

// stop ends the handshakes in progress. begin must not be called again.
func (h *handshakes) stop() {
	h.cancel()
	h.goroutines.Wait()
}

// certifiedUser returns a field of a verified client certificate, or "".
func certifiedUser(state tls.ConnectionState, field string) string {
	if len(state.VerifiedChains) == 0 {
		return ""
	}
	switch leaf := state.VerifiedChains[0][0]; {
	case field == "CN":
		return leaf.Subject.CommonName
	case field == "URI" && len(leaf.URIs) > 0:
		return leaf.URIs[0].String()
	}
	return ""
}
