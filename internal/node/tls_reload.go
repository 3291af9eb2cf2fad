package node

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/config"
)

var errTLSUpdate = errors.New("Unable to update TLS configuration. Check server logs.")

// credentials keeps what new TLS connections are greeted with in step with the
// settings and their files. A reload takes effect whole or not at all, and leaves
// open connections as they are.
type credentials struct {
	config *config.Config
	log    *slog.Logger
	// current is set before the TLS port first opens.
	current atomic.Pointer[tls.Config]
	// cluster and replication are for links to other servers, and nil while those are plain.
	cluster, replication atomic.Pointer[tls.Config]

	mu sync.Mutex
	// policy and files are what current was made from. A timed reload uses these,
	// since the settings may be in the middle of a change that will fail.
	policy  tlsPolicy
	files   tlsFiles
	timer   *time.Timer // of the next timed reload, if any
	stopped bool
}

func (c *credentials) start() error {
	if err := c.reload(); err != nil {
		return err
	}
	c.config.OnSet(func() error {
		if err := c.reload(); err != nil {
			c.log.Warn("cannot update the TLS configuration", "error", err)
			return errTLSUpdate
		}
		return nil
	}, "tls-port", "tls-cert-file", "tls-key-file", "tls-key-file-pass", "tls-ca-cert-file", "tls-ca-cert-dir",
		"tls-auth-clients", "tls-protocols", "tls-ciphers", "tls-ciphersuites", "tls-dh-params-file",
		"tls-session-caching", "tls-session-cache-timeout", "tls-auto-reload-interval",
		"tls-cluster", "tls-replication", "tls-client-cert-file", "tls-client-key-file", "tls-client-key-file-pass")
	return nil
}

// reload follows the settings. As in Redis, they are not checked while TLS is off.
func (c *credentials) reload() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config.Int("tls-port").Load() == 0 && !c.config.Bool("tls-cluster").Load() && !c.config.Bool("tls-replication").Load() {
		c.installOutgoing(tlsPolicy{}, nil)
		c.schedule(0)
		return nil
	}
	policy, err := readTLSPolicy(c.config)
	if err != nil {
		return err
	}
	files, err := policy.readFiles()
	if err != nil {
		return err
	}
	if err := c.install(policy, files); err != nil {
		return err
	}
	if c.config.Path("tls-dh-params-file") != "" {
		c.log.Warn("tls-dh-params-file has no effect: no cipher that uses it is offered")
	}
	c.schedule(time.Duration(c.config.Int("tls-auto-reload-interval").Load()) * time.Second)
	return nil
}

func (c *credentials) install(policy tlsPolicy, files tlsFiles) error {
	tlsConfig, err := policy.build(files)
	if err != nil {
		return err
	}
	outgoing, err := policy.buildOutgoing(files)
	if err != nil {
		return err
	}
	c.policy, c.files = policy, files
	c.installOutgoing(policy, outgoing)
	c.current.Store(tlsConfig)
	c.log.Info("TLS certificate loaded", "file", policy.server.certPath, "expires", tlsConfig.Certificates[0].Leaf.NotAfter, "tls-port", policy.port)
	return nil
}

// schedule replaces the timed reloads; an interval of 0 ends them. Its caller holds mu.
func (c *credentials) schedule(interval time.Duration) {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
	if interval == 0 || c.stopped {
		return
	}
	c.timer = time.AfterFunc(interval, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.timer == nil {
			return
		}
		if err := c.reloadChangedFiles(); err != nil {
			c.log.Warn("cannot reload the TLS files; the former ones stay in use", "error", err)
		}
		c.timer.Reset(interval)
	})
}

// reloadChangedFiles does nothing for the same files, whose sessions so stay resumable.
func (c *credentials) reloadChangedFiles() error {
	files, err := c.policy.readFiles()
	if err != nil || reflect.DeepEqual(files, c.files) {
		return err
	}
	return c.install(c.policy, files)
}

func (c *credentials) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.schedule(0)
}
