package node

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/quoitdb/quoit/internal/config"
)

// hashedName matches what `openssl rehash` makes. OpenSSL trusts no other file in
// a folder of authorities, so an operator may keep others there.
var hashedName = regexp.MustCompile(`^[0-9a-f]{8}\.\d+$`)

// tlsFiles is the contents of the files that a policy names.
type tlsFiles struct {
	server, client keyPairFiles
	authorities    map[string][]byte // by path
}

// keyPair names a certificate and its key.
type keyPair struct {
	prefix                      string // of its settings
	certPath, keyPath, password string
}

type keyPairFiles struct{ cert, key []byte }

func readKeyPair(cfg *config.Config, prefix string) keyPair {
	return keyPair{
		prefix: prefix, certPath: cfg.Path(prefix + "cert-file"), keyPath: cfg.Path(prefix + "key-file"),
		password: cfg.String(prefix + "key-file-pass").Load(),
	}
}

func (k keyPair) isNamed() bool { return k.certPath != "" && k.keyPath != "" }

func (k keyPair) readFiles() (files keyPairFiles, err error) {
	if files.cert, err = os.ReadFile(k.certPath); err != nil {
		return files, fmt.Errorf("%scert-file: %w", k.prefix, err)
	}
	if files.key, err = os.ReadFile(k.keyPath); err != nil {
		return files, fmt.Errorf("%skey-file: %w", k.prefix, err)
	}
	return files, nil
}

func (p tlsPolicy) readFiles() (tlsFiles, error) {
	files := tlsFiles{authorities: map[string][]byte{}}
	var err error
	if files.server, err = p.server.readFiles(); err != nil {
		return files, err
	}
	if files.client, err = p.client.readFiles(); err != nil {
		return files, err
	}
	if p.caPath != "" {
		if files.authorities[p.caPath], err = os.ReadFile(p.caPath); err != nil {
			return files, fmt.Errorf("tls-ca-cert-file: %w", err)
		}
	}
	if p.caDir != "" {
		if err := files.addAuthorities(p.caDir); err != nil {
			return files, fmt.Errorf("tls-ca-cert-dir: %w", err)
		}
	}
	return files, nil
}

func (f tlsFiles) addAuthorities(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); hashedName.MatchString(entry.Name()) {
			if f.authorities[path], err = os.ReadFile(path); err != nil {
				return err
			}
		}
	}
	if len(f.authorities) == 0 {
		return fmt.Errorf("%s holds no certificate under a hashed name; run `openssl rehash` on it", dir)
	}
	return nil
}

// parseAuthorities never returns a nil pool, which would stand for the system's.
func parseAuthorities(files map[string][]byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	for path, text := range files {
		if !pool.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("the CA file %s holds no certificate in PEM form", path)
		}
	}
	return pool, nil
}

func (k keyPair) parse(files keyPairFiles) (tls.Certificate, error) {
	key, err := k.decryptKey(files.key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%skey-file %s: %w", k.prefix, k.keyPath, err)
	}
	pair, err := tls.X509KeyPair(files.cert, key)
	if err == nil && pair.Leaf == nil { // GODEBUG can ask for that
		pair.Leaf, err = x509.ParseCertificate(pair.Certificate[0])
	}
	if err != nil {
		return pair, fmt.Errorf("%scert-file %s with %skey-file %s: %w", k.prefix, k.certPath, k.prefix, k.keyPath, err)
	}
	return pair, nil
}

// decryptKey returns the first private key of a PEM file, in the clear.
//
//nolint:staticcheck // This encryption is deprecated as weak against tampering, but operators have such keys.
func (k keyPair) decryptKey(text []byte) ([]byte, error) {
	block, rest := pem.Decode(text)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	switch {
	case block == nil:
		return nil, errors.New("it holds no private key in PEM form")
	case block.Type == "ENCRYPTED PRIVATE KEY":
		return nil, errors.New("PKCS #8 encryption is not supported; convert the key with `openssl pkey -traditional -aes256`")
	case !x509.IsEncryptedPEMBlock(block):
		return text, nil
	case k.password == "":
		return nil, fmt.Errorf("it is encrypted, and %skey-file-pass is not set", k.prefix)
	}
	der, err := x509.DecryptPEMBlock(block, []byte(k.password))
	if err != nil {
		return nil, fmt.Errorf("%skey-file-pass does not open it: %w", k.prefix, err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: der}), nil
}
