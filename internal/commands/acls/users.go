package acls

import (
	"strings"

	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
)

const errNoFile command.Error = "ERR This Redis instance is not configured to use an ACL file. You may want to specify users via the " +
	"ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) in order to store users " +
	"in the Redis configuration."

func texts(args [][]byte) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = string(arg)
	}
	return texts
}

// field starts one pair of a map, and returns where its value goes.
func field(c *command.Call, name string) *resp.Writer {
	c.Reply.BulkString(name)
	return c.Reply
}

func (f *family) setUser(c *command.Call) error {
	u, err := f.users.Set(string(c.Args[2]), texts(c.Args[3:]))
	if err != nil {
		return command.Errorf("ERR %v", err)
	}
	f.evict(c, u)
	c.Reply.OK()
	return nil
}

func (f *family) delUser(c *command.Call) error {
	deleted, err := f.users.Delete(texts(c.Args[2:]))
	if err != nil {
		return command.Errorf("ERR %v", err)
	}
	if deleted > 0 {
		f.evict(c, nil)
	}
	c.Reply.Int(deleted)
	return nil
}

func (f *family) getUser(c *command.Call) error {
	u := f.users.Find(string(c.Args[2]))
	if u == nil {
		c.Reply.Null()
		return nil
	}
	rights := u.Rights()
	selectors := rights.Selectors()
	c.Reply.Map(6)
	bulks(c, field(c, "flags").Set, rights.Flags())
	bulks(c, field(c, "passwords").Array, rights.Hashes())
	describe(c, selectors[0])
	field(c, "selectors").Array(len(selectors) - 1)
	for _, s := range selectors[1:] {
		c.Reply.Map(3)
		describe(c, s)
	}
	return nil
}

func describe(c *command.Call, s *acl.Selector) {
	field(c, "commands").BulkString(strings.Join(s.Commands(), " "))
	field(c, "keys").BulkString(strings.Join(s.Keys(), " "))
	field(c, "channels").BulkString(strings.Join(s.Channels(), " "))
}

// listing returns a handler that gives one text for each user.
func (f *family) listing(text func(*acl.User) string) command.Handler {
	return func(c *command.Call) error {
		users := f.users.All()
		c.Reply.Array(len(users))
		for _, u := range users {
			c.Reply.BulkString(text(u))
		}
		return nil
	}
}

func (f *family) load(c *command.Call) error {
	if !f.users.HasFile() {
		return errNoFile
	}
	if err := f.users.Load(); err != nil {
		return command.Errorf("ERR %v", err)
	}
	f.evict(c, nil)
	c.Reply.OK()
	return nil
}

func (f *family) save(c *command.Call) error {
	if !f.users.HasFile() {
		return errNoFile
	}
	if err := f.users.Save(); err != nil {
		f.log.Warn("ACL SAVE failed", "error", err)
		return command.Error("ERR There was an error trying to save the ACLs. Please check the server logs for more information")
	}
	c.Reply.OK()
	return nil
}
