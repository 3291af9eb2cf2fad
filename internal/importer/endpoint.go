package importer

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/remote"
)

const (
	defaultPort = "6379"
	// replyTimeout is long because a paused or busy server is no reason to start again.
	replyTimeout = 5 * time.Minute
)

// Access is what a user says about a server beside its address.
type Access struct {
	User     string `help:"The user to log in as." env:"USER"`
	Password string `help:"Its password." env:"PASSWORD"`
	CACert   string `name:"cacert" placeholder:"FILE" help:"The authorities to trust, in place of the system's. Implies TLS."`
	Cert     string `placeholder:"FILE" help:"A client certificate. Implies TLS."`
	Key      string `placeholder:"FILE" help:"Its key."`
}

// Endpoint is a server, any one node of a cluster, or a dump file.
type Endpoint struct {
	// Path is set for a file, and nothing else is.
	Path                 string
	addr, user, password string
	tls                  *tls.Config
}

func (e Endpoint) String() string { return cmp.Or(e.Path, e.addr) }

// ParseEndpoint reads host:port, a redis:// or rediss:// URL, or the path of a file. A URL's
// credentials win. Its errors never repeat text that may hold a password.
func ParseEndpoint(text string, a Access) (e Endpoint, err error) {
	if _, err := os.Stat(text); err == nil {
		return Endpoint{Path: text}, nil
	}
	e = Endpoint{addr: text, user: a.User, password: a.Password}
	secure := a.CACert != "" || a.Cert != "" || a.Key != ""
	if strings.Contains(text, "://") || strings.Contains(text, "@") {
		u, err := url.Parse(text)
		switch {
		case err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "":
			return e, errors.New("a URL must read redis[s]://[user:password@]host[:port], with any of / ? # % in the password percent-encoded")
		case u.Path != "" && u.Path != "/" && u.Path != "/0":
			return e, errors.New("a URL cannot choose a database: every database is copied to the one of the same number")
		}
		password, _ := u.User.Password()
		e.addr = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort))
		e.user, e.password = cmp.Or(u.User.Username(), a.User), cmp.Or(password, a.Password)
		secure = secure || u.Scheme == "rediss"
	}
	_, port, _ := net.SplitHostPort(e.addr)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return e, fmt.Errorf("%q is not host:port, a URL or a file that exists", e.addr)
	}
	if e.user != "" && e.password == "" {
		return e, errors.New("there is a user but no password; a password alone is written redis://:password@host")
	}
	if secure {
		e.tls, err = a.tlsConfig()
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

// dial connects to one of the endpoint's nodes, and logs in.
func (e Endpoint) dial(ctx context.Context, addr string) (*remote.Conn, error) {
	conn, err := remote.Dial(ctx, addr, remote.Options{TLS: e.tls, MaxReplyBytes: math.MaxInt64})
	if err != nil || e.password == "" {
		return conn, err
	}
	if err := conn.Auth(e.user, e.password); err != nil {
		conn.Close()
		// A server that does not know AUTH repeats its arguments.
		reason, _, _ := strings.Cut(err.Error(), ", with args")
		return nil, fmt.Errorf("logging in to %s: %s", addr, reason)
	}
	return conn, nil
}
