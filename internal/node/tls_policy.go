package node

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/config"
)

// tlsPolicy is the TLS settings, checked as far as they can be without their files.
type tlsPolicy struct {
	port int64
	// client is shown to other servers, on the kinds of link that use TLS.
	server, client             keyPair
	forCluster, forReplication bool
	caPath, caDir              string
	clientAuth                 tls.ClientAuthType
	minVersion, maxVersion     uint16
	ciphers                    []uint16 // nil for those of crypto/tls
	resumes                    bool
	sessionLife                time.Duration // 0 for that of crypto/tls
}

func readTLSPolicy(cfg *config.Config) (tlsPolicy, error) {
	p := tlsPolicy{
		port:   cfg.Int("tls-port").Load(),
		server: readKeyPair(cfg, "tls-"), client: readKeyPair(cfg, "tls-client-"),
		forCluster: cfg.Bool("tls-cluster").Load(), forReplication: cfg.Bool("tls-replication").Load(),
		caPath: cfg.Path("tls-ca-cert-file"), caDir: cfg.Path("tls-ca-cert-dir"),
		clientAuth:  tls.RequireAndVerifyClientCert,
		resumes:     cfg.Bool("tls-session-caching").Load(),
		sessionLife: time.Duration(cfg.Int("tls-session-cache-timeout").Load()) * time.Second,
	}
	switch cfg.String("tls-auth-clients").Load() {
	case "no":
		p.clientAuth = tls.NoClientCert
	case "optional":
		p.clientAuth = tls.VerifyClientCertIfGiven
	}
	if !p.server.isNamed() {
		return p, errors.New("TLS needs both tls-cert-file and tls-key-file")
	}
	if !p.client.isNamed() {
		p.client = p.server
	}
	if (p.forCluster || p.forReplication) && p.caPath == "" && p.caDir == "" {
		return p, errors.New("tls-cluster and tls-replication need tls-ca-cert-file or tls-ca-cert-dir")
	}
	if p.clientAuth != tls.NoClientCert && p.caPath == "" && p.caDir == "" {
		return p, errors.New(`checking clients' certificates needs tls-ca-cert-file or tls-ca-cert-dir; to ask for none, set "tls-auth-clients no"`)
	}
	var err error
	if p.minVersion, p.maxVersion, err = parseProtocols(cfg.String("tls-protocols").Load()); err != nil {
		return p, fmt.Errorf("tls-protocols: %w", err)
	}
	if p.ciphers, err = parseCiphers(cfg.String("tls-ciphers").Load()); err != nil {
		return p, fmt.Errorf("tls-ciphers: %w", err)
	}
	if p.maxVersion == tls.VersionTLS13 {
		err = checkTLS13Suites(cfg.String("tls-ciphersuites").Load())
	}
	return p, err
}

func parseProtocols(text string) (oldest, newest uint16, err error) {
	known := map[string]uint16{
		"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
	}
	chosen := map[uint16]bool{}
	for name := range strings.FieldsSeq(text) {
		version, found := known[strings.ToLower(name)]
		if !found {
			return 0, 0, fmt.Errorf("%q is none of TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3", name)
		}
		chosen[version] = true
	}
	if len(chosen) == 0 {
		return tls.VersionTLS12, tls.VersionTLS13, nil
	}
	versions := slices.Sorted(maps.Keys(chosen))
	oldest, newest = versions[0], versions[len(versions)-1]
	if int(newest-oldest) >= len(versions) {
		return 0, 0, errors.New("a version between two allowed ones cannot be left out")
	}
	return oldest, newest, nil
}

// build makes a configuration with session keys of its own, so that no session
// outlives the rules that admitted it.
func (p tlsPolicy) build(files tlsFiles) (*tls.Config, error) {
	certificate, err := p.server.parse(files.server)
	if err != nil {
		return nil, err
	}
	authorities, err := parseAuthorities(files.authorities)
	if err != nil {
		return nil, err
	}
	c := &tls.Config{
		Certificates: []tls.Certificate{certificate}, ClientAuth: p.clientAuth, ClientCAs: authorities,
		MinVersion: p.minVersion, MaxVersion: p.maxVersion, CipherSuites: p.ciphers, SessionTicketsDisabled: !p.resumes,
		// Small first records help a browser draw early. Here they only cost time.
		DynamicRecordSizingDisabled: true,
	}
	if p.sessionLife > 0 {
		limitSessions(c, p.sessionLife, time.Now)
	}
	return c, nil
}

// limitSessions has each session ticket carry the time when it stops being honoured.
func limitSessions(c *tls.Config, life time.Duration, now func() time.Time) {
	c.WrapSession = func(state tls.ConnectionState, session *tls.SessionState) ([]byte, error) {
		end, err := now().Add(life).UTC().MarshalBinary()
		if err != nil {
			return nil, err
		}
		session.Extra = [][]byte{end}
		return c.EncryptTicket(state, session)
	}
	c.UnwrapSession = func(ticket []byte, state tls.ConnectionState) (*tls.SessionState, error) {
		session, err := c.DecryptTicket(ticket, state)
		var end time.Time
		if session != nil && len(session.Extra) == 1 && end.UnmarshalBinary(session.Extra[0]) == nil && now().Before(end) {
			return session, nil
		}
		return nil, err // no session and no error mean a full handshake
	}
}
