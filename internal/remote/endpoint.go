package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
)

const defaultPort = "6379"

// ErrNoAddress is for text that names no server at all.
var ErrNoAddress = errors.New("not host:port or a URL")

// Access is what a user says about a server beside its address.
type Access struct {
	User     string `help:"The user to log in as." env:"USER"`
	Password string `help:"Its password." env:"PASSWORD"`
	CACert   string `name:"cacert" placeholder:"FILE" help:"The authorities to trust, in place of the system's. Implies TLS."`
	Cert     string `placeholder:"FILE" help:"A client certificate. Implies TLS."`
	Key      string `placeholder:"FILE" help:"Its key."`
}

// Endpoint is a server that a user has named, and the way in.
type Endpoint struct {
	Addr, User, Password string
	TLS                  *tls.Config
}

// String leaves out the password.
func (e Endpoint) String() string { return e.Addr }

// At returns the same way in to another node.
func (e Endpoint) At(addr string) Endpoint {
	e.Addr = addr
	return e
}

// ParseEndpoint reads host:port, or a redis:// or rediss:// URL, whose credentials win. Its
// errors never repeat text that may hold a password.
func ParseEndpoint(text string, a Access) (e Endpoint, err error) {
	e = Endpoint{Addr: text, User: a.User, Password: a.Password}
	secure := a.CACert != "" || a.Cert != "" || a.Key != ""
	if strings.Contains(text, "://") || strings.Contains(text, "@") {
		u, err := url.Parse(text)
		switch {
		case err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "":
			return e, errors.New("a URL must read redis[s]://[user:password@]host[:port], with any of / ? # % in the password percent-encoded")
		case u.Path != "" && u.Path != "/" && u.Path != "/0":
			return e, errors.New("a URL cannot choose a database")
		}
		password, _ := u.User.Password()
		e.Addr = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort))
		e.User, e.Password = cmp.Or(u.User.Username(), a.User), cmp.Or(password, a.Password)
		secure = secure || u.Scheme == "rediss"
	}
	_, port, _ := net.SplitHostPort(e.Addr)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return e, fmt.Errorf("%q is %w", e.Addr, ErrNoAddress)
	}
	if e.User != "" && e.Password == "" {
		return e, errors.New("there is a user but no password; a password alone is written redis://:password@host")
	}
	if secure {
		e.TLS, err = a.tlsConfig()
	}
	return e, err
}

func (a Access) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if a.CACert != "" {
		pem, err := os.ReadFile(a.CACert)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", a.CACert)
		}
	}
	if a.Cert != "" || a.Key != "" {
		identity, err := tls.LoadX509KeyPair(a.Cert, cmp.Or(a.Key, a.Cert))
		if err != nil {
			return nil, fmt.Errorf("the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	return config, nil
}

// Open connects and logs in. The endpoint's TLS replaces that of the options.
func (e Endpoint) Open(ctx context.Context, o Options) (*Conn, error) {
	o.TLS = e.TLS
	conn, err := Dial(ctx, e.Addr, o)
	if err != nil || e.Password == "" {
		return conn, err
	}
	defer context.AfterFunc(ctx, conn.Close)()
	if err := conn.Auth(e.User, e.Password); err != nil {
		conn.Close()
		// A server that does not know AUTH repeats its arguments.
		reason, _, _ := strings.Cut(err.Error(), ", with args")
		return nil, fmt.Errorf("logging in to %s: %s", e.Addr, reason)
	}
	return conn, nil
}
