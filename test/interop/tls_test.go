//go:build interop

package interop

import (
	"context"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/certs"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// Redis takes the same steps, which shows that they expect the right things.
func TestRedisCLIOverTLS(t *testing.T) {
	set := certs.ForTest(t)
	for name, addr := range map[string]string{
		"redis":    peer.StartRedis(t, set.Flags()...).Addr,
		"native":   embedded.Node(t, node.Options{}, set.Flags()...).Addrs()[0].String(),
		"portable": embedded.Node(t, node.Options{Portable: true}, set.Flags()...).Addrs()[0].String(),
	} {
		t.Run(name, func(t *testing.T) { checkRedisCLIOverTLS(t, set, addr) })
	}
}

func checkRedisCLIOverTLS(t *testing.T, set *certs.Set, plainAddr string) {
	addr, err := certs.OpenPort(client.Connect(t, plainAddr).Conn)
	if err != nil {
		t.Fatal(err)
	}
	host, port, _ := net.SplitHostPort(addr)
	nameless := "--tls --cacert " + set.CA.CertFile
	known := nameless + " --cert " + set.Client.CertFile + " --key " + set.Client.KeyFile
	large := strings.Repeat("0123456789", 300_000)
	// A step that wants nothing must fail.
	for _, step := range []struct{ args, input, want string }{
		{known + " PING", "", "PONG"},
		{known + " -x SET large", large, "OK"},
		{known + " GET large", "", large},
		{known + " --pipe", strings.Repeat("INCR n\r\n", 5000), "errors: 0, replies: 5000"},
		{"PING", "", ""},
		{nameless + " PING", "", ""},
		{known + " CONFIG SET tls-auth-clients optional", "", "OK"},
		{nameless + " PING", "", "PONG"},
		{known + " CONFIG SET tls-key-file " + set.Client.KeyFile, "", "'tls-key-file') - Unable to update TLS configuration. Check server logs."},
		{known + " CONFIG SET tls-protocols TLSv1.2 tls-ciphers ECDHE+CHACHA20", "", "OK"},
		{known + " --tls-ciphers ECDHE-ECDSA-CHACHA20-POLY1305 PING", "", "PONG"},
		{known + " --tls-ciphers AESGCM PING", "", ""},
		{known + " ACL SETUSER client on +@all", "", "OK"},
		{known + " ACL WHOAMI", "", "default"},
		{known + " CONFIG SET tls-auth-clients-user CN", "", "OK"},
		{known + " ACL WHOAMI", "", "client"},
		{nameless + " ACL WHOAMI", "", "default"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), client.Timeout)
		cmd := exec.CommandContext(ctx, peer.Tool(t, "redis-cli"), append([]string{"-h", host, "-p", port}, strings.Fields(step.args)...)...)
		cmd.Stdin = strings.NewReader(step.input)
		out, err := cmd.CombinedOutput()
		cancel()
		if (err != nil) != (step.want == "") || !strings.Contains(string(out), step.want) {
			t.Errorf("redis-cli %s: %v\n got: %.200s\nwant: %.200s", step.args, err, out, step.want)
		}
	}
}
