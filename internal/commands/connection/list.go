package connection

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/pubsub"
)

func clientInfo(c *command.Call) error {
	replyWithClients(c, []*command.Client{c.Client})
	return nil
}

func (f *family) list(c *command.Call) error {
	clients := f.clients.Clients()
	switch options := c.Args[2:]; {
	case len(options) == 0:
	case len(options) == 2 && command.Is(options[0], "type"):
		matches, err := typeFilter(options[1])
		if err != nil {
			return err
		}
		clients = slices.DeleteFunc(clients, func(client *command.Client) bool { return !matches(client) })
	case len(options) >= 2 && command.Is(options[0], "id"):
		var named []*command.Client
		for _, arg := range options[1:] {
			id, ok := number.ParseInt(arg)
			if !ok {
				return command.Error("ERR Invalid client ID")
			}
			at, found := slices.BinarySearchFunc(clients, id, func(client *command.Client, id int64) int { return cmp.Compare(client.ID, id) })
			if found {
				named = append(named, clients[at])
			}
		}
		clients = named
	default:
		return command.ErrSyntax
	}
	replyWithClients(c, clients)
	return nil
}

func replyWithClients(c *command.Call, clients []*command.Client) {
	c.Session.Publish()
	var text []byte
	for _, client := range clients {
		text = AppendClient(text, client, c.Tx.NowMs())
	}
	c.Reply.Verbatim(string(text))
}

// AppendClient appends a client's line. The fields for buffers that Redis keeps
// for every client are 0, since an idle one has none here, and so are those
// that count its reads, which are not counted.
func AppendClient(dst []byte, client *command.Client, nowMs int64) []byte {
	p, subscriber := client.Profile(), client.Subscriber.Load()
	lastCommand, events := "NULL", "r"
	if p.LastCommand != nil {
		lastCommand = p.LastCommand.Spec.Name
	}
	if p.OutputBytes > 0 {
		events = "rw"
	}
	dst = fmt.Appendf(dst, "id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d watch=%d ",
		client.ID, client.Addr, client.LocalAddr, p.FD, p.Name, max(nowMs-client.CreatedMs, 0)/1000, max(nowMs-p.LastActiveMs, 0)/1000,
		flagsOf(client, &p), p.DB, subscriber.Count(pubsub.Channel), subscriber.Count(pubsub.Pattern), subscriber.Count(pubsub.Shard), p.Queued, p.Watched)
	dst = fmt.Appendf(dst, "qbuf=%d qbuf-free=0 argv-mem=0 multi-mem=%d rbs=0 rbp=0 obl=0 oll=%d omem=%d omem-shared=0 omem-unshared=%d tot-mem=%d ",
		p.InputBytes, p.QueuedBytes, min(p.OutputBytes, 1), p.OutputBytes, p.OutputBytes, p.InputBytes+p.QueuedBytes+p.OutputBytes)
	dst = fmt.Appendf(dst, "events=%s cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s io-thread=%d tot-net-in=%d tot-net-out=%d tot-cmds=%d ",
		events, lastCommand, client.UserName(), client.Tracking.Load().RedirectID(), protocolOf(p.RESP3), p.LibName, p.LibVersion,
		p.Loop, p.NetInBytes, p.NetOutBytes, p.Commands)
	return append(dst, "read-events=0 avg-pipeline-len-sum=0 avg-pipeline-len-cnt=0\n"...)
}

func flagsOf(client *command.Client, p *command.Profile) string {
	var letters []byte
	tracker := client.Tracking.Load()
	for _, flag := range [...]struct {
		letter byte
		isSet  bool
	}{
		{'S', p.Peer == command.Replica}, {'M', p.Peer == command.Primary},
		{'O', p.Monitor}, {'P', client.Subscriber.Load().Total() > 0}, {'x', p.Queued >= 0}, {'b', p.Blocked},
		{'t', tracker != nil}, {'R', tracker.Broken()}, {'B', tracker.Options().Broadcast},
		{'U', client.Unix}, {'r', p.ReadOnly}, {'e', p.NoEvict}, {'T', p.NoTouch},
	} {
		if flag.isSet {
			letters = append(letters, flag.letter)
		}
	}
	return cmp.Or(string(letters), "N")
}

// typeFilter selects the clients of one of Redis's types.
func typeFilter(name []byte) (filter, error) {
	switch {
	case command.Is(name, "normal"), command.Is(name, "pubsub"):
		subscribed := command.Is(name, "pubsub")
		return func(client *command.Client) bool {
			return client.Profile().Peer == 0 && (client.Subscriber.Load().Total() > 0) == subscribed
		}, nil
	case command.Is(name, "master"):
		return func(client *command.Client) bool { return client.Profile().Peer == command.Primary }, nil
	case command.Is(name, "replica"), command.Is(name, "slave"):
		return func(client *command.Client) bool { return client.Profile().Peer == command.Replica }, nil
	}
	return nil, command.Errorf("ERR Unknown client type '%s'", name)
}
