package node_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/certs"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// tlsServer is a server with a TLS port beside its plain one.
type tlsServer struct {
	*server
	certs   *certs.Set
	tlsAddr string
}

func (r route) startTLS(t *testing.T, flags ...string) *tlsServer {
	t.Helper()
	s := &tlsServer{certs: certs.ForTest(t)}
	s.server = r.start(t, append(s.certs.Flags(), flags...)...)
	var err error
	if s.tlsAddr, err = certs.OpenPort(s.admin.Conn); err != nil {
		t.Fatal(err)
	}
	return s
}

func overEachTLSPath(t *testing.T, test func(*testing.T, *tlsServer)) {
	for name, portable := range map[string]bool{"native": false, "portable": true} {
		t.Run(name, func(t *testing.T) { test(t, route{portable: portable}.startTLS(t)) })
	}
}

func (s *tlsServer) trusted() *tls.Config { return s.certs.ClientConfig(s.certs.Client) }

func (s *tlsServer) dialTLS(config *tls.Config) socket {
	return socket{s.t, tls.Client(dial(s.t, "tcp4", s.tlsAddr).conn, config)}
}

// ping returns the state of a new connection, and whether it was served.
func (s *tlsServer) ping(config *tls.Config) (tls.ConnectionState, bool) {
	conn := s.dialTLS(config).conn.(*tls.Conn)
	defer conn.Close()
	reply := make([]byte, len("+PONG\r\n"))
	_, _ = io.WriteString(conn, "PING\r\n") // a failure shows in the reply
	_, _ = io.ReadFull(conn, reply)
	return conn.ConnectionState(), string(reply) == "+PONG\r\n"
}

func (s *tlsServer) serves(config *tls.Config) bool {
	_, served := s.ping(config)
	return served
}

func (s *tlsServer) shows(id *certs.Identity) bool {
	state, served := s.ping(s.trusted())
	return served && state.PeerCertificates[0].Equal(id.Leaf)
}

func (s *tlsServer) set(settings ...string) {
	s.t.Helper()
	s.admin.Expect("OK", append([]string{"CONFIG", "SET"}, settings...)...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, name string, contents []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTLSCarriesValuesOfEverySize(t *testing.T) {
	overEachTLSPath(t, func(_ *testing.T, s *tlsServer) {
		for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
			config := s.trusted()
			config.MaxVersion = version
			c := s.dialTLS(config)
			for _, size := range []int{0, 1, 16<<10 - 10, 16 << 10, 64 << 10, 240 << 10, 1<<20 + 1, 9 << 20} {
				value := strings.Repeat("0123456789abc", size/13+1)[:size]
				c.write(request("SET", "k", value) + request("GET", "k") + "PING\r\n")
				c.expect("+OK\r\n" + bulk(value) + "+PONG\r\n")
			}
			c.write(strings.Repeat("PING\r\n", 50_000))
			c.closeWrite()
			c.expectLast(strings.Repeat("+PONG\r\n", 50_000))
		}
	})
}

// reshaper holds back what is written to it until the next read, and then sends it in
// pieces of a given size.
type reshaper struct {
	net.Conn
	pieceBytes int
	held       []byte
}

func (r *reshaper) Write(b []byte) (int, error) {
	r.held = append(r.held, b...)
	return len(b), nil
}

func (r *reshaper) Read(room []byte) (int, error) {
	for piece := range slices.Chunk(r.held, r.pieceBytes) {
		if _, err := r.Conn.Write(piece); err != nil {
			return 0, err
		}
	}
	r.held = nil
	return r.Conn.Read(room)
}

// The largest pieces join the requests to the end of the handshake.
func TestTLSRecordsMayArriveInAnyPieces(t *testing.T) {
	overEachTLSPath(t, func(t *testing.T, s *tlsServer) {
		for _, tc := range []struct{ pieceBytes, requests int }{{1, 200}, {1 << 20, 1}, {1 << 20, 20_000}} {
			c := socket{t, tls.Client(&reshaper{Conn: dial(t, "tcp4", s.tlsAddr).conn, pieceBytes: tc.pieceBytes}, s.trusted())}
			for range tc.requests {
				c.write("PING\r\n")
			}
			c.expect(strings.Repeat("+PONG\r\n", tc.requests))
		}
	})
}

func TestTLSClientThatStopsReading(t *testing.T) {
	overEachTLSPath(t, func(_ *testing.T, s *tlsServer) {
		value := strings.Repeat("v", 1<<20)
		s.admin.Expect("OK", "SET", "big", value)
		slow := s.dialTLS(s.trusted())
		slow.write(strings.Repeat("GET big\r\n", 24) + "SET asked 1\r\n")
		client.Eventually(s.t, "the requests to run", func() bool { return s.admin.Do("EXISTS", "asked").Int == 1 })
		for range 24 {
			slow.expect(bulk(value))
		}
		slow.expect("+OK\r\n")

		s.set("client-output-buffer-limit", "normal 4mb 0 0")
		slow.write(strings.Repeat("GET big\r\n", 100))
		s.await("connected_clients", 1)
	})
}

func TestTLSDropsWhatIsNotTLS(t *testing.T) {
	overEachTLSPath(t, func(t *testing.T, s *tlsServer) {
		plain := dial(t, "tcp4", s.tlsAddr)
		plain.write(request("SET", "k", "v"))
		plain.expectLast("")

		c := s.dialTLS(s.trusted())
		c.write("PING\r\n")
		c.expect("+PONG\r\n")
		beneath := socket{t, c.conn.(*tls.Conn).NetConn()}
		beneath.write(request("SET", "k", "v"))
		beneath.rest()
		s.await("connected_clients", 1)
		s.admin.Expect("(nil)", "GET", "k")
	})
}

func TestTLSClientCertificates(t *testing.T) {
	s := route{}.startTLS(t)
	other := certs.ForTest(t)
	check := func(want [3]bool, settings ...string) {
		t.Helper()
		s.set(settings...)
		got := [3]bool{s.serves(s.trusted()), s.serves(s.certs.ClientConfig(nil)), s.serves(s.certs.ClientConfig(other.Client))}
		if got != want {
			t.Errorf("with %v, a known, a nameless and a foreign client are served: %v", settings, got)
		}
	}
	check([3]bool{true, true, true}, "tls-auth-clients", "no")
	check([3]bool{true, true, false}, "tls-auth-clients", "optional")
	check([3]bool{true, false, false}, "tls-auth-clients", "yes")

	dir := filepath.Dir(writeFile(t, "0123abcd.0", must(os.ReadFile(other.CA.CertFile))))
	if err := os.Symlink(s.certs.CA.CertFile, filepath.Join(dir, "unhashed.crt")); err != nil {
		t.Fatal(err)
	}
	check([3]bool{true, false, true}, "tls-ca-cert-dir", dir)
	check([3]bool{false, false, true}, "tls-ca-cert-file", "")
}

func TestTLSReload(t *testing.T) {
	s := route{}.startTLS(t)
	open := s.dialTLS(s.trusted())
	open.write("PING\r\n")
	renewed := must(s.certs.Issue("server"))
	if !s.shows(s.certs.Server) {
		t.Error("the files were read unasked")
	}
	s.set("tls-cert-file", renewed.CertFile)
	if !s.shows(renewed) {
		t.Error("setting the same path did not reload")
	}

	if err := os.WriteFile(renewed.KeyFile, []byte("half a key"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.admin.Expect("(error) ERR CONFIG SET failed (possibly related to argument 'tls-key-file') - Unable to update TLS configuration. Check server logs.",
		"CONFIG", "SET", "tls-key-file", renewed.KeyFile, "tls-auth-clients", "no")
	s.admin.Expect(`["tls-auth-clients", "yes"]`, "CONFIG", "GET", "tls-auth-clients")
	if !s.shows(renewed) || s.serves(s.certs.ClientConfig(nil)) {
		t.Error("a failed reload had an effect")
	}

	moved := must(s.certs.Issue("moved"))
	s.set("tls-cert-file", moved.CertFile, "tls-key-file", moved.KeyFile, "tls-auto-reload-interval", "1")
	moved = must(s.certs.Issue("moved"))
	client.Eventually(t, "the timed reload", func() bool { return s.shows(moved) })
	open.write("QUIT\r\n")
	open.expectLast("+PONG\r\n+OK\r\n")
}

func TestTLSProtocolsAndCiphers(t *testing.T) {
	s := route{}.startTLS(t, "--tls-protocols", "TLSv1.2", "--tls-ciphers", "ECDHE+AES256:!SHA1")
	if state, _ := s.ping(s.trusted()); state.CipherSuite != tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384 {
		t.Errorf("agreed on %s", tls.CipherSuiteName(state.CipherSuite))
	}
	s.set("tls-protocols", "tlsv1.3")
	older := s.trusted()
	older.MaxVersion = tls.VersionTLS12
	if s.serves(older) || !s.serves(s.trusted()) {
		t.Error("TLS 1.3 is not the only version served")
	}
}

func TestTLSSessionCaching(t *testing.T) {
	s := route{}.startTLS(t)
	config := s.trusted()
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	for _, caching := range []string{"yes", "yes", "no"} {
		s.set("tls-session-caching", caching)
		first, _ := s.ping(config)
		second, served := s.ping(config)
		if !served || first.DidResume || second.DidResume != (caching == "yes") {
			t.Errorf("caching %s: resumed %v across a reload, then %v", caching, first.DidResume, second.DidResume)
		}
	}
}

func TestTLSInsteadOfThePlainPort(t *testing.T) {
	s := route{}.startTLS(t)
	s.set("port", "0")
	if addrs := s.Addrs(); len(addrs) != 1 || addrs[0].Network() != "tls" || addrs[0].String() != s.tlsAddr || !s.serves(s.trusted()) {
		t.Errorf("listening on %v", addrs)
	}
	_, port, _ := net.SplitHostPort(s.tlsAddr)
	if refusal := startError(t, append(s.certs.Flags(), "--tls-port", port)...); !strings.Contains(refusal, "another port with --tls-port") {
		t.Errorf("a second server said %q", refusal)
	}
	s.set("tls-port", "0")
	if addrs := s.Addrs(); len(addrs) != 0 {
		t.Errorf("listening on %v", addrs)
	}
}

// encryptKey returns the path of a copy of an identity's key, locked with password.
func encryptKey(t *testing.T, id *certs.Identity) string {
	t.Helper()
	block, _ := pem.Decode(must(os.ReadFile(id.KeyFile)))
	block = must(x509.EncryptPEMBlock(rand.Reader, block.Type, block.Bytes, []byte(password), x509.PEMCipherAES256)) //nolint:staticcheck // the form under test
	return writeFile(t, "locked.key", pem.EncodeToMemory(block))
}

func TestTLSEncryptedKey(t *testing.T) {
	s := route{}.startTLS(t)
	id := must(s.certs.Issue("locked"))
	settings := []string{"CONFIG", "SET", "tls-cert-file", id.CertFile, "tls-key-file", encryptKey(t, id), "tls-key-file-pass"}
	if reply := s.admin.Do(append(settings, "wrong")...); !reply.IsError() {
		t.Errorf("a wrong password: %s", reply)
	}
	s.admin.Expect("OK", append(settings, password)...)
	if !s.shows(id) {
		t.Error("the encrypted key is not in use")
	}
}

func TestBadTLSSettingsStopStartUp(t *testing.T) {
	set := certs.ForTest(t)
	junk := writeFile(t, "junk", []byte("junk"))
	pkcs8 := writeFile(t, "pkcs8.key", pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY"}))
	for _, tc := range []struct{ setting, value, want string }{
		{"tls-cert-file", "", "needs both tls-cert-file and tls-key-file"},
		{"tls-cert-file", junk + "2", "tls-cert-file: open " + junk + "2: no such file"},
		{"tls-cert-file", junk, "tls-cert-file " + junk},
		{"tls-key-file", junk, junk + ": it holds no private key"},
		{"tls-key-file", set.Client.KeyFile, set.Client.KeyFile + ": tls: private key does not match"},
		{"tls-key-file", encryptKey(t, set.Server), "locked.key: it is encrypted"},
		{"tls-key-file", pkcs8, pkcs8 + ": PKCS #8 encryption"},
		{"tls-ca-cert-file", "", "needs tls-ca-cert-file or tls-ca-cert-dir"},
		{"tls-ca-cert-file", junk, junk + " holds no certificate"},
		{"tls-ca-cert-dir", junk, "tls-ca-cert-dir: open " + junk},
		{"tls-protocols", "SSLv3", `tls-protocols: "SSLv3" is none of`},
		{"tls-protocols", "TLSv1.1 TLSv1.3", "cannot be left out"},
		{"tls-ciphers", "HIGH:DHE-RSA-AES128-GCM-SHA256", "no cipher of DHE-RSA-AES128-GCM-SHA256"},
		{"tls-ciphers", "HIGH:!FIPS", `the keyword "FIPS"`},
		{"tls-ciphers", "!AES:AESGCM", "leaves no cipher"},
		{"tls-ciphersuites", "TLS_AES_256_GCM_SHA384", "TLS_AES_128_GCM_SHA256 cannot be turned off"},
	} {
		// The files are checked before any port is opened.
		if got := startError(t, append(set.Flags(), "--tls-port", "7550", "--"+tc.setting, tc.value)...); !strings.Contains(got, tc.want) {
			t.Errorf("%s %q: got %q, want %q", tc.setting, tc.value, got, tc.want)
		}
	}
}

func TestTLSHandshakesAreBoundedAndEndWithTheNode(t *testing.T) {
	s := route{}.startTLS(t, "--maxclients", "1")
	refused := s.dialTLS(s.trusted())
	refused.expectLast("-ERR max number of clients reached\r\n")
	silent := dial(t, "tcp4", s.tlsAddr)
	dial(t, "tcp4", s.tlsAddr).expectLast("")
	s.Close()
	silent.expectLast("")
}
