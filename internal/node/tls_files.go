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
)

// hashedName matches what `openssl rehash` makes. OpenSSL trusts no other file in
// a folder of authorities, so an operator may keep others there.
var hashedName = regexp.MustCompile(`^[0-9a-f]{8}\.\d+$`)

// tlsFiles is the contents of the files that a policy names.
type tlsFiles struct {
	cert, key   []byte
	authorities map[string][]byte // by path
}

func (p tlsPolicy) readFiles() (tlsFiles, error) {
	files := tlsFiles{authorities: map[string][]byte{}}
	var err error
	if files.cert, err = os.ReadFile(p.certPath); err != nil {
		return files, fmt.Errorf("tls-cert-file: %w", err)
	}
	if files.key, err = os.ReadFile(p.keyPath); err != nil {
		return files, fmt.Errorf("tls-key-file: %w", err)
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

func (p tlsPolicy) parseKeyPair(files tlsFiles) (tls.Certificate, error) {
	key, err := decryptKey(files.key, p.keyPassword)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("tls-key-file %s: %w", p.keyPath, err)
	}
	pair, err := tls.X509KeyPair(files.cert, key)
	if err == nil && pair.Leaf == nil { // GODEBUG can ask for that
		pair.Leaf, err = x509.ParseCertificate(pair.Certificate[0])
	}
	if err != nil {
		return pair, fmt.Errorf("tls-cert-file %s with tls-key-file %s: %w", p.certPath, p.keyPath, err)
	}
	return pair, nil
}

// decryptKey returns the first private key of a PEM file, in the clear.
//
//nolint:staticcheck // This encryption is deprecated as weak against tampering, but operators have such keys.
func decryptKey(text []byte, password string) ([]byte, error) {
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
	case password == "":
		return nil, errors.New("it is encrypted, and tls-key-file-pass is not set")
	}
	der, err := x509.DecryptPEMBlock(block, []byte(password))
	if err != nil {
		return nil, fmt.Errorf("tls-key-file-pass does not open it: %w", err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: der}), nil
}
