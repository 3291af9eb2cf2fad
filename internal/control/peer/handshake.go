package peer

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// The handshake, inside TLS if that is on:
//
//	dialler   magic, version, kind, nonce
//	acceptor  magic, verdict, nonce
//	dialler   proof
//	acceptor  verdict, proof, node id
//	dialler   node id
//
// Nothing follows a verdict that refuses. The dialler proves itself first, so that connecting
// gives a stranger nothing to test guesses against. An id has a byte of length before it.
const (
	magic      = "QUOIT"
	version    = 1
	nonceBytes = 32

	handshakeTimeout = 5 * time.Second
)

// Refusal is a reason why two nodes cannot be linked until somebody changes a setting.
type Refusal uint8

// The refusals. Their values are the handshake's verdicts.
const (
	welcome Refusal = iota
	// unserved is a verdict but never an error's Refusal, since a node that is starting gives it.
	unserved
	ErrSecret
	ErrProtected
	ErrTLS
	ErrVersion
	ErrStranger
	ErrRedis
)

func (r Refusal) Error() string {
	switch r {
	case ErrSecret:
		return "the two nodes have different secrets (cluster-secret, else masterauth, else requirepass)"
	case ErrProtected:
		return "protected mode allows only loopback peers to a node with no secret: set the same cluster-secret on every node, " +
			"or protected-mode no if the network is trusted"
	case ErrTLS:
		return "only one of the two nodes has tls-cluster on"
	case ErrVersion:
		return "the two nodes speak different versions of the cluster protocol"
	case ErrStranger:
		return "the other end does not speak Quoit's cluster protocol: Redis and Valkey nodes cannot join, " +
			"and the cluster port is not the one for clients"
	case ErrRedis:
		return "the other end is a Redis or Valkey node, which cannot join a Quoit cluster: copy its data with `quoit import`"
	}
	return fmt.Sprintf("the other node refused for reason %d, which this version does not know", uint8(r))
}

var errUnserved = errors.New("the other node is not ready for this kind of link")

// greeting is one end's state in a handshake.
type greeting struct {
	conn   net.Conn
	secret string
	self   topology.NodeID
	kind   Kind
	// said has the first two messages, and any TLS session's own key. Both proofs cover it,
	// so neither is of use on another connection.
	said  []byte
	other topology.NodeID
}

func nonce() []byte {
	n := make([]byte, nonceBytes)
	_, _ = rand.Read(n) // it never fails
	return n
}

func (g *greeting) read(sizeBytes int) ([]byte, error) {
	data := make([]byte, sizeBytes)
	_, err := io.ReadFull(g.conn, data)
	return data, err
}

func (g *greeting) write(parts ...[]byte) error {
	_, err := g.conn.Write(slices.Concat(parts...))
	return err
}

func (g *greeting) bind(hello, challenge []byte) error {
	g.said = slices.Concat(hello, challenge)
	secure, ok := g.conn.(*tls.Conn)
	if !ok {
		return nil
	}
	state := secure.ConnectionState()
	key, err := state.ExportKeyingMaterial("EXPORTER-quoit-cluster", nil, sha256.Size)
	g.said = append(g.said, key...)
	return err
}

func (g *greeting) proof(role string) []byte {
	// HMAC pads a short key with zeroes, and so would take some different secrets as equal.
	key := sha256.Sum256([]byte(g.secret))
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(role))
	mac.Write(g.said)
	return mac.Sum(nil)
}

func (g *greeting) checkProof(role string) error {
	proof, err := g.read(sha256.Size)
	if err == nil && !hmac.Equal(proof, g.proof(role)) {
		return ErrSecret
	}
	return err
}

func (g *greeting) name() []byte { return append([]byte{byte(len(g.self))}, g.self...) }

func (g *greeting) readName() error {
	size, err := g.read(1)
	if err != nil {
		return err
	}
	name, err := g.read(int(size[0]))
	g.other = topology.NodeID(name)
	return err
}

func (g *greeting) readMagic() error {
	opening, err := g.read(len(magic))
	if err != nil || string(opening) == magic {
		return err
	}
	return recognise(opening)
}

// recognise tells who sent some unexpected first bytes.
func recognise(opening []byte) Refusal {
	const tlsAlert, tlsHandshake, redisBus = "\x15\x03", "\x16\x03", "RCmb"
	switch text := string(opening); {
	case text == magic, strings.HasPrefix(text, tlsAlert), strings.HasPrefix(text, tlsHandshake):
		return ErrTLS
	case strings.HasPrefix(text, redisBus):
		return ErrRedis
	}
	return ErrStranger
}

// secure shakes hands for TLS, and goes on inside it.
func (g *greeting) secure(conn *tls.Conn) error {
	err := conn.Handshake()
	if header := (tls.RecordHeaderError{}); errors.As(err, &header) {
		return recognise(header.RecordHeader[:])
	} else if err != nil {
		return fmt.Errorf("TLS: %w", err)
	}
	g.conn = conn
	return nil
}

func (g *greeting) readVerdict() error {
	verdict, err := g.read(1)
	switch {
	case err != nil || Refusal(verdict[0]) == welcome:
		return err
	case Refusal(verdict[0]) == unserved:
		return errUnserved
	}
	return Refusal(verdict[0])
}

// call is the dialler's part.
func (g *greeting) call() error {
	hello := append([]byte{version, byte(g.kind)}, nonce()...)
	if err := g.write([]byte(magic), hello); err != nil {
		return err
	}
	if err := g.readMagic(); errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return fmt.Errorf("the other end hung up, as a Redis or Valkey node would: %w", err)
	} else if err != nil {
		return err
	}
	if err := g.readVerdict(); err != nil {
		return err
	}
	challenge, err := g.read(nonceBytes)
	if err != nil {
		return err
	}
	if err := g.bind(hello, challenge); err != nil {
		return err
	}
	if err := g.write(g.proof("dialler")); err != nil {
		return err
	}
	if err := g.readVerdict(); err != nil {
		return err
	}
	if err := g.checkProof("acceptor"); err != nil {
		return err
	}
	if err := g.readName(); err != nil {
		return err
	}
	return g.write(g.name())
}

// refuse tells the dialler, in place of the challenge, if err is a Refusal. It returns err.
func (g *greeting) refuse(err error) error {
	if refusal, ok := errors.AsType[Refusal](err); ok && refusal != ErrStranger && refusal != ErrRedis {
		_ = g.write([]byte(magic), []byte{byte(refusal)}) // the connection closes either way
	}
	return err
}

// answer is the acceptor's part. It asks serves only about a dialler that has proved itself.
func (g *greeting) answer(shunned bool, serves func(Kind) bool) error {
	if err := g.readMagic(); err != nil {
		return g.refuse(err)
	}
	hello, err := g.read(2 + nonceBytes)
	switch {
	case err != nil:
		return err
	case shunned:
		return g.refuse(ErrProtected)
	case hello[0] != version:
		return g.refuse(ErrVersion)
	}
	g.kind = Kind(hello[1])
	challenge := nonce()
	if err := g.bind(hello, challenge); err != nil {
		return err
	}
	if err := g.write([]byte(magic), []byte{byte(welcome)}, challenge); err != nil {
		return err
	}
	if err := g.checkProof("dialler"); errors.Is(err, ErrSecret) {
		_ = g.write([]byte{byte(ErrSecret)})
		return err
	} else if err != nil {
		return err
	}
	if g.kind >= Kinds || !serves(g.kind) {
		_ = g.write([]byte{byte(unserved)})
		return errUnserved
	}
	if err := g.write([]byte{byte(welcome)}, g.proof("acceptor"), g.name()); err != nil {
		return err
	}
	return g.readName()
}

func (p *Port) newGreeting(socket net.Conn) *greeting {
	_ = socket.SetDeadline(time.Now().Add(handshakeTimeout)) // if this fails, so does the first read
	p.mu.Lock()
	defer p.mu.Unlock()
	return &greeting{conn: socket, secret: p.secret(), self: p.self}
}

func (p *Port) newConn(socket net.Conn, g *greeting, addr string) *Conn {
	_ = socket.SetDeadline(time.Time{})
	return &Conn{Conn: g.conn, socket: socket, port: p, self: g.self, link: Link{Kind: g.kind, Node: g.other, Addr: addr}}
}
