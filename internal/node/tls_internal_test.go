package node

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/testkit/certs"
)

func TestSilentHandshakeTimesOut(t *testing.T) {
	h := newHandshakes(config.New(), slog.New(slog.DiscardHandler),
		func() *tls.Config { return &tls.Config{} }, func(net.Conn, string) { t.Error("it was accepted") })
	defer h.stop()
	h.timeout = time.Millisecond
	ours, theirs := net.Pipe()
	h.begin(ours)
	if got, err := io.ReadAll(theirs); len(got) > 0 || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCertifiedUser(t *testing.T) {
	chain := []*x509.Certificate{certs.ForTest(t).Client.Leaf}
	for field, want := range map[string]string{"CN": "client", "URI": "urn:test:client", "off": ""} {
		if got := certifiedUser(tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{chain}}, field); got != want {
			t.Errorf("%s: got %q, want %q", field, got, want)
		}
		if got := certifiedUser(tls.ConnectionState{PeerCertificates: chain}, field); got != "" {
			t.Errorf("%s: an unverified certificate names %q", field, got)
		}
	}
}

func TestSessionsExpire(t *testing.T) {
	set, now := certs.ForTest(t), time.Now()
	serverConfig := &tls.Config{Certificates: []tls.Certificate{set.Server.Certificate}, MaxVersion: tls.VersionTLS12}
	limitSessions(serverConfig, time.Minute, func() time.Time { return now })
	clientConfig := set.ClientConfig(nil)
	clientConfig.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	for i, idle := range []time.Duration{0, 59 * time.Second, 61 * time.Second} {
		now = now.Add(idle)
		ours, theirs := net.Pipe()
		served := make(chan error)
		go func() { served <- tls.Server(ours, serverConfig).Handshake() }()
		conn := tls.Client(theirs, clientConfig)
		if err, serverErr := conn.Handshake(), <-served; err != nil || serverErr != nil {
			t.Fatal(err, serverErr)
		}
		if resumed := conn.ConnectionState().DidResume; resumed != (i == 1) {
			t.Errorf("after %v, resumed: %v", idle, resumed)
		}
	}
}

func TestCipherLists(t *testing.T) {
	const chacha, gcm = tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
	for list, want := range map[string][]uint16{
		"": nil,
		"ECDHE-RSA-CHACHA20-POLY1305, ECDHE-RSA-AES128-GCM-SHA256": {chacha, gcm},
		"DEFAULT:!MEDIUM:!aNULL:!AES:!ECDSA:@STRENGTH":             {chacha},
		"HIGH:-ALL:EECDH+aRSA+AESGCM+AES128:+RSA":                  {gcm},
		"!CHACHA20:CHACHA20:ECDHE-RSA-AES128-GCM-SHA256:!RC4-MD5":  {gcm},
	} {
		if got, err := parseCiphers(list); !slices.Equal(got, want) || err != nil {
			t.Errorf("%q: got %x, %v; want %x", list, got, err, want)
		}
	}
}
