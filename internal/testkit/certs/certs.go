// Package certs makes throwaway TLS certificates for tests and benchmarks.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// Identity is a certificate and its key, in memory and as PEM files.
type Identity struct {
	tls.Certificate
	CertFile, KeyFile string
}

// Set is an authority with a server and a client that it has certified.
type Set struct {
	CA, Server, Client *Identity
	dir                string
}

// New writes a set into a folder.
func New(dir string) (*Set, error) {
	s := &Set{dir: dir}
	var err error
	if s.CA, err = s.Issue("ca"); err != nil {
		return nil, err
	}
	if s.Server, err = s.Issue("server"); err != nil {
		return nil, err
	}
	s.Client, err = s.Issue("client")
	return s, err
}

// ForTest returns a set that is removed when the test ends.
func ForTest(t testing.TB) *Set {
	t.Helper()
	s, err := New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Issue certifies a new key for 127.0.0.1, with the given common name and the URI
// "urn:test:NAME". It replaces the files of any earlier one of that name.
func (s *Set) Issue(name string) (*Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, URIs: []*url.URL{{Scheme: "urn", Opaque: "test:" + name}},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, BasicConstraintsValid: true, IsCA: s.CA == nil,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	issuer := tls.Certificate{Leaf: template, PrivateKey: key}
	if s.CA != nil {
		issuer = s.CA.Certificate
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, &key.PublicKey, issuer.PrivateKey)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	id := &Identity{CertFile: filepath.Join(s.dir, name+".crt"), KeyFile: filepath.Join(s.dir, name+".key")}
	if err := errors.Join(certErr, keyErr, writePEM(id.CertFile, "CERTIFICATE", certDER), writePEM(id.KeyFile, "EC PRIVATE KEY", keyDER)); err != nil {
		return nil, err
	}
	id.Certificate, err = tls.LoadX509KeyPair(id.CertFile, id.KeyFile)
	return id, err
}

func writePEM(path, kind string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}

// Flags returns the settings that name a server's files.
func (s *Set) Flags() []string {
	return []string{"--tls-cert-file", s.Server.CertFile, "--tls-key-file", s.Server.KeyFile, "--tls-ca-cert-file", s.CA.CertFile}
}

// ClientConfig trusts the authority, and shows an identity unless that is nil.
func (s *Set) ClientConfig(id *Identity) *tls.Config {
	c := &tls.Config{ServerName: "127.0.0.1", RootCAs: x509.NewCertPool()}
	c.RootCAs.AddCert(s.CA.Leaf)
	if id != nil {
		c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &id.Certificate, nil }
	}
	return c
}

// OpenPort has a server that was started with Flags speak TLS on a free loopback
// port, and returns that address.
func OpenPort(server *client.Conn) (string, error) {
	const attempts = 5 // others may take a free port first
	var refusal string
	for range attempts {
		l, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		addr := l.Addr().String()
		_, port, _ := net.SplitHostPort(addr)
		_ = l.Close()
		reply, err := server.Do("CONFIG", "SET", "tls-port", port)
		if err != nil || !reply.IsError() {
			return addr, err
		}
		refusal = reply.Text
	}
	return "", errors.New(refusal)
}
