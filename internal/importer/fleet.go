package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
)

const (
	keysPerScan         = "1000"
	defaultMaxBulkBytes = 512 << 20
)

// fleet is one goroutine's connections to a server, or to the primaries of a cluster.
type fleet struct {
	Endpoint
	ctx context.Context
	// role is "source" or "target", for messages.
	role string
	// owners holds the address of each slot's primary. It is nil for a single server.
	owners []string
	// maxBulkBytes is the longest argument that it takes.
	maxBulkBytes int
	// name, unless empty, is given to each connection.
	name    string
	timeout time.Duration

	conns     map[string]*conn
	databases map[int]bool
	replies   []resp.Value
}

type conn struct {
	*remote.Conn
	addr   string
	db     int
	usedAt time.Time
	untie  func() bool
	// wire is about to be sent. Each of its replies is for the op that awaited names, or noOp.
	wire    []byte
	awaited []int
}

// openFleet finds out whether an endpoint is a cluster. Its connections end with the context.
func openFleet(ctx context.Context, role string, e Endpoint) (*fleet, error) {
	f := (&fleet{Endpoint: e, role: role, maxBulkBytes: defaultMaxBulkBytes}).fork(ctx)
	// No ACL can deny HELLO.
	hello, err := f.call(e.Addr, "HELLO", "2")
	mode := property(hello, "mode").Text
	if isRefusal(err, "NOAUTH") {
		err = fmt.Errorf("the %s %s wants a password: put it in the URL or in QUOIT_%s_PASSWORD", role, e, strings.ToUpper(role))
	} else if isRefusal(err, "ERR") {
		info, _ := f.info(e.Addr, "server") // without which it is taken for a single server
		mode, err = cmp.Or(info["redis_mode"], info["server_mode"]), nil
	}
	switch {
	case err != nil:
	case mode == "cluster":
		err = f.learnSlots()
	case mode == "sentinel":
		err = fmt.Errorf("the %s %s is a Sentinel: give the address of its primary", role, e)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// fork returns a fleet for another goroutine, which must close it.
func (f *fleet) fork(ctx context.Context) *fleet {
	return &fleet{
		Endpoint: f.Endpoint, ctx: ctx, role: f.role, owners: slices.Clone(f.owners), maxBulkBytes: f.maxBulkBytes, name: f.name,
		timeout: replyTimeout, conns: map[string]*conn{}, databases: map[int]bool{0: true},
	}
}

// close drops the connections. The next use makes new ones.
func (f *fleet) close() {
	for _, c := range f.conns {
		f.drop(c)
	}
}

func (f *fleet) drop(c *conn) {
	c.untie()
	c.Close()
	delete(f.conns, c.addr)
}

func (f *fleet) isCluster() bool { return f.owners != nil }

func (f *fleet) primaries() []string {
	if !f.isCluster() {
		return []string{f.Addr}
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Compact(slices.Clone(f.owners)))))
}

func (f *fleet) conn(addr string) (*conn, error) {
	// A server may have closed a connection that was idle.
	if c := f.conns[addr]; c != nil && time.Since(c.usedAt) > time.Second && c.Readable() {
		f.drop(c)
	} else if c != nil {
		c.usedAt = time.Now()
		return c, nil
	}
	dialled, err := f.At(addr).Open(f.ctx, remote.Options{MaxReplyBytes: math.MaxInt64})
	if err != nil {
		return nil, f.blame(addr, err)
	}
	dialled.SetTimeout(f.timeout)
	c := &conn{Conn: dialled, addr: addr, usedAt: time.Now(), untie: context.AfterFunc(f.ctx, dialled.Close)}
	f.conns[addr] = c
	if f.name != "" {
		_, _ = c.Do("CLIENT", "SETNAME", f.name) // A broken connection fails its next use too.
	}
	return c, nil
}

func (f *fleet) blame(addr string, err error) error {
	if f.ctx.Err() != nil {
		return context.Cause(f.ctx)
	}
	return fmt.Errorf("the %s %s: %w", f.role, addr, err)
}

// call sends one command to one node. An error reply is a remote.Refusal.
func (f *fleet) call(addr string, args ...string) (resp.Value, error) {
	c, err := f.conn(addr)
	if err != nil {
		return resp.Value{}, err
	}
	reply, err := c.Do(args...)
	if err != nil {
		f.drop(c)
		return reply, f.blame(addr, err)
	}
	if reply.IsError() {
		return reply, fmt.Errorf("the %s %s refused %s: %w", f.role, addr, args[0], remote.Refusal(reply.Text))
	}
	return reply, nil
}

func isRefusal(err error, prefix string) bool {
	refusal, refused := errors.AsType[remote.Refusal](err)
	return refused && strings.HasPrefix(string(refusal), prefix)
}

// property returns a value from a list of names and values.
func property(v resp.Value, name string) resp.Value {
	for i := 0; i+1 < len(v.Elems); i += 2 {
		if v.Elems[i].Text == name {
			return v.Elems[i+1]
		}
	}
	return resp.Value{}
}

func (f *fleet) info(addr, section string) (map[string]string, error) {
	reply, err := f.call(addr, "INFO", section)
	return upstream.ParseInfo(reply.Text), err
}

// learnSlots asks the first node that answers who owns each slot.
func (f *fleet) learnSlots() (err error) {
	for _, addr := range append([]string{f.Addr}, f.primaries()...) {
		var ranges resp.Value
		if ranges, err = f.call(addr, "CLUSTER", "SLOTS"); err == nil {
			return f.setSlots(addr, ranges.Elems)
		}
	}
	return err
}

func (f *fleet) setSlots(teller string, ranges []resp.Value) error {
	owners := make([]string, slot.Count)
	for _, r := range ranges {
		if len(r.Elems) < 3 || len(r.Elems[2].Elems) < 2 || r.Elems[0].Int < 0 || r.Elems[1].Int >= slot.Count {
			return f.blame(teller, fmt.Errorf("%w to CLUSTER SLOTS", resp.ErrMalformedReply))
		}
		primary := r.Elems[2].Elems
		addr := nodeAddr(teller, primary[0].Text, strconv.FormatInt(primary[1].Int, 10))
		for s := r.Elems[0].Int; s <= r.Elems[1].Int; s++ {
			owners[s] = addr
		}
	}
	if s := slices.Index(owners, ""); s >= 0 {
		return f.blame(teller, fmt.Errorf("no node of its cluster serves slot %d", s))
	}
	f.owners = owners
	return nil
}

// nodeAddr completes an address that a node gave: no host means its own.
func nodeAddr(teller, host, port string) string {
	if host == "" {
		host, _, _ = net.SplitHostPort(teller)
	}
	return net.JoinHostPort(host, port)
}

// learnLimits keeps Redis's default for a server that does not tell.
func (f *fleet) learnLimits() {
	const setting = "proto-max-bulk-len"
	var limits []int
	for _, addr := range f.primaries() {
		reply, _ := f.call(addr, "CONFIG", "GET", setting)
		limit, _ := strconv.Atoi(property(reply, setting).Text)
		limits = append(limits, cmp.Or(limit, defaultMaxBulkBytes))
	}
	f.maxBulkBytes = slices.Min(limits)
}

// evictedKeys counts nothing for a server that does not tell.
func (f *fleet) evictedKeys() (total int) {
	for _, addr := range f.primaries() {
		info, _ := f.info(addr, "stats")
		total += integer([]byte(info["evicted_keys"]))
	}
	return total
}

func (f *fleet) selectOn(addr string, db int) error {
	_, err := f.call(addr, "SELECT", strconv.Itoa(db))
	switch {
	case err == nil:
		f.conns[addr].db = db
	case isRefusal(err, "ERR") && f.isCluster():
		return fmt.Errorf("the source has keys in database %d, but a cluster has only database 0; MOVE or delete them first (%w)", db, err)
	case isRefusal(err, "ERR"):
		return fmt.Errorf("the source has keys in database %d: raise the target's setting databases (%w)", db, err)
	}
	return err
}

// checkDatabase makes sure that a database exists. Were a pipelined SELECT to fail, the
// commands behind it would run in another.
func (f *fleet) checkDatabase(db int) error {
	if f.databases[db] {
		return nil
	}
	for _, addr := range f.primaries() {
		if err := f.selectOn(addr, db); err != nil {
			return err
		}
	}
	f.databases[db] = true
	return nil
}

// usedDatabases lists those that have keys.
func (f *fleet) usedDatabases() ([]int, error) {
	used := map[int]bool{}
	for _, addr := range f.primaries() {
		info, err := f.info(addr, "keyspace")
		if err != nil {
			return nil, err
		}
		for name := range info {
			if db, err := strconv.Atoi(strings.TrimPrefix(name, "db")); err == nil {
				used[db] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(used)), nil
}

// scan visits a database's keys, a page at a time, and some perhaps twice.
func (f *fleet) scan(db int, visit func(keys [][]byte) error) error {
	if f.isCluster() {
		if err := f.learnSlots(); err != nil {
			return err
		}
	}
	for _, addr := range f.primaries() {
		for cursor := ""; cursor != "0"; {
			c, err := f.conn(addr)
			if err == nil && c.db != db {
				err = f.selectOn(addr, db)
			}
			if err != nil {
				return err
			}
			var keys [][]byte
			if cursor, keys, err = f.page(f.call(addr, "SCAN", cmp.Or(cursor, "0"), "COUNT", keysPerScan)); err != nil {
				return err
			}
			if err := visit(keys); err != nil {
				return err
			}
		}
	}
	return nil
}

// page takes apart the reply of one of the SCAN family.
func (f *fleet) page(reply resp.Value, err error) (cursor string, items [][]byte, _ error) {
	if err != nil {
		return "", nil, err
	}
	if len(reply.Elems) != 2 {
		return "", nil, f.blame(f.Addr, fmt.Errorf("%w to a scan: %.100s", resp.ErrMalformedReply, reply))
	}
	for _, item := range reply.Elems[1].Elems {
		items = append(items, []byte(item.Text))
	}
	return reply.Elems[0].Text, items, nil
}
