package node

import (
	"crypto/tls"
	"crypto/x509"
)

// buildOutgoing makes the configuration for links to other servers. As in Redis, a
// server must be certified by one of the authorities, but under any name: nodes know
// each other by addresses that their certificates rarely list.
func (p tlsPolicy) buildOutgoing(files tlsFiles) (*tls.Config, error) {
	certificate, err := p.client.parse(files.client)
	if err != nil {
		return nil, err
	}
	authorities, err := parseAuthorities(files.authorities)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion: p.minVersion, MaxVersion: p.maxVersion, CipherSuites: p.ciphers, DynamicRecordSizingDisabled: true,
		// Left to choose, crypto/tls would withhold a certificate whose issuer the server did not name.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
		InsecureSkipVerify:   true, // VerifyConnection takes its place
		VerifyConnection:     func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, authorities) },
	}, nil
}

// verifyChain takes a server's certificates, of which crypto/tls demands at least one.
func verifyChain(chain []*x509.Certificate, authorities *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	return err
}

// installOutgoing gives the configuration to the kinds of link that the policy says use TLS.
func (c *credentials) installOutgoing(policy tlsPolicy, outgoing *tls.Config) {
	onlyIf := func(used bool) *tls.Config {
		if used {
			return outgoing
		}
		return nil
	}
	c.cluster.Store(onlyIf(policy.forCluster))
	c.replication.Store(onlyIf(policy.forReplication))
}
