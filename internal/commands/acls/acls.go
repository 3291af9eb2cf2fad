package acls

import (
	"crypto/rand"
	"encoding/hex"
	"slices"

	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
)

type family struct {
	*Guard
	table *command.Table
}

// Register adds the family and puts the guard in charge. The commands that
// subscribe must be in the table already.
func Register(t *command.Table, g *Guard, info *stats.Registry) {
	t.Access = g
	for _, cmd := range t.Commands() {
		if s := cmd.Spec; s == &spec.Subscribe || s == &spec.SSubscribe || s == &spec.PSubscribe {
			cmd.Handler = recheck(cmd.Handler, s == &spec.PSubscribe)
		}
	}
	f := &family{g, t}
	t.Add(&spec.ACLCat, f.cat)
	t.Add(&spec.ACLDelUser, f.delUser)
	t.Add(&spec.ACLDryRun, f.dryRun)
	t.Add(&spec.ACLGenPass, genPass)
	t.Add(&spec.ACLGetUser, f.getUser)
	t.Add(&spec.ACLList, f.listing((*acl.User).Line))
	t.Add(&spec.ACLLoad, f.load)
	t.Add(&spec.ACLLog, f.showLog)
	t.Add(&spec.ACLSave, f.save)
	t.Add(&spec.ACLSetUser, f.setUser)
	t.Add(&spec.ACLUsers, f.listing(func(u *acl.User) string { return u.Name }))
	t.Add(&spec.ACLWhoAmI, whoAmI)

	info.OnReset(g.refusals.ResetTotals)
	info.Add(stats.Stats, func(r *stats.Report) {
		r.Int("acl_access_denied_auth", g.refusals.Total(acl.DeniedAuth))
		r.Int("acl_access_denied_cmd", g.refusals.Total(acl.DeniedCommand))
		r.Int("acl_access_denied_key", g.refusals.Total(acl.DeniedKey))
		r.Int("acl_access_denied_channel", g.refusals.Total(acl.DeniedChannel))
		r.Int("acl_access_denied_tls_cert", g.refusals.Total(acl.DeniedCertificate))
	})
}

// optional returns the one argument that a subcommand may have.
func optional(c *command.Call) (arg []byte, given bool, _ error) {
	if len(c.Args) > 3 {
		return nil, false, command.Errorf("ERR unknown subcommand or wrong number of arguments for '%.128s'. Try ACL HELP.", c.Args[1])
	}
	return c.Args[len(c.Args)-1], len(c.Args) == 3, nil
}

// bulks writes texts after a header, such as Reply.Array or Reply.Set.
func bulks(c *command.Call, header func(n int), texts []string) {
	header(len(texts))
	for _, text := range texts {
		c.Reply.BulkString(text)
	}
}

func whoAmI(c *command.Call) error {
	c.Reply.BulkString(c.Client.UserName())
	return nil
}

func (f *family) cat(c *command.Call) error {
	name, given, err := optional(c)
	if err != nil {
		return err
	} else if !given {
		bulks(c, c.Reply.Array, (spec.CatScripting<<1 - 1).Names())
		return nil
	}
	category := spec.CategoryNamed(name)
	if category == 0 {
		return command.Errorf("ERR Unknown category '%.128s'", name)
	}
	var names []string
	for _, cmd := range f.table.ByID() {
		if cmd.Spec.Categories()&category != 0 {
			names = append(names, cmd.Spec.Name)
		}
	}
	bulks(c, c.Reply.Array, names)
	return nil
}

func genPass(c *command.Call) error {
	const maxBits = 4096
	bits := int64(256)
	arg, given, err := optional(c)
	if given {
		bits, err = command.Int(arg)
	}
	if err != nil {
		return err
	}
	if bits <= 0 || bits > maxBits {
		return command.Errorf("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", maxBits)
	}
	secret := make([]byte, (bits+7)/8)
	_, _ = rand.Read(secret) // it never fails
	c.Reply.BulkString(hex.EncodeToString(secret)[:(bits+3)/4])
	return nil
}

func (f *family) dryRun(c *command.Call) error {
	u, args := f.users.Find(string(c.Args[2])), c.Args[3:]
	if u == nil {
		return command.Errorf("ERR User '%s' not found", c.Args[2])
	}
	s := f.specOf(args)
	if s == nil {
		return command.Errorf("ERR Command '%s' not found", args[0])
	}
	if !s.Accepts(len(args)) {
		return command.ErrArity(s.Name)
	}
	if verdict := f.judge(u, s, args); verdict.Reason != acl.Allowed {
		c.Reply.BulkString(explain(u, s, args, verdict))
	} else {
		c.Reply.OK()
	}
	return nil
}

// specOf finds what args would call. Rules can be tried on a command that has a
// spec but no handler, though not on one that rename-command has hidden.
func (f *family) specOf(args [][]byte) *spec.Command {
	named := func(specs []*spec.Command, word []byte) *spec.Command {
		if at := slices.IndexFunc(specs, func(s *spec.Command) bool { return command.Is(word, s.Word()) }); at >= 0 {
			return specs[at]
		}
		return nil
	}
	s := named(spec.All(), args[0])
	if cmd := f.table.Find(args[0]); cmd != nil {
		s = cmd.Spec
	} else if slices.ContainsFunc(f.table.ByID(), func(cmd *command.Command) bool { return cmd.Spec == s }) {
		return nil
	}
	if s != nil && s.Subcommands != nil && len(args) > 1 {
		return named(s.Subcommands, args[1])
	}
	return s
}

func (f *family) showLog(c *command.Call) error {
	count := int64(10)
	arg, given, err := optional(c)
	if given && command.Is(arg, "reset") {
		f.refusals.Clear()
		c.Reply.OK()
		return nil
	} else if given {
		count, err = command.Int(arg)
	}
	if err != nil {
		return err
	}
	entries, r := f.refusals.Latest(count), c.Reply
	r.Array(len(entries))
	for _, e := range entries {
		r.Map(10)
		field(c, "count").Int64(e.Count)
		field(c, "reason").BulkString(e.Reason.String())
		field(c, "context").BulkString(e.Context)
		field(c, "object").BulkString(e.Object)
		field(c, "username").BulkString(e.User)
		field(c, "age-seconds").Double(float64(max(c.Tx.NowMs()-e.UpdatedMs, 0)) / 1000)
		field(c, "client-info").BulkString(e.Client)
		field(c, "entry-id").Int64(e.ID)
		field(c, "timestamp-created").Int64(e.CreatedMs)
		field(c, "timestamp-last-updated").Int64(e.UpdatedMs)
	}
	return nil
}
