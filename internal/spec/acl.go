package spec

// The commands on users.
var (
	ACL = Command{
		Name: "acl", Group: GroupServer, Since: "6.0.0", Arity: -2,
		Summary: "Manage users and their permissions.",
		Subcommands: []*Command{
			&ACLCat, &ACLDelUser, &ACLDryRun, &ACLGenPass, &ACLGetUser, &ACLHelp, &ACLList, &ACLLoad, &ACLLog,
			&ACLSave, &ACLSetUser, &ACLUsers, &ACLWhoAmI,
		},
	}
	ACLCat = Command{
		Name: "acl|cat", Group: GroupServer, Since: "6.0.0", Arity: -2,
		Summary: "List the categories, or the commands in one.",
		Syntax:  "[category]",
		Flags:   NoScript | Loading | Stale,
	}
	ACLDelUser = Command{
		Name: "acl|deluser", Group: GroupServer, Since: "6.0.0", Arity: -3,
		Summary: "Remove users and close their connections.",
		Syntax:  "username...",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    RequestAllNodes | ResponseAllSucceeded,
	}
	ACLDryRun = Command{
		Name: "acl|dryrun", Group: GroupServer, Since: "7.0.0", Arity: -4,
		Summary: "Tell whether a user may run a command.",
		Syntax:  "username command [arg...]",
		Flags:   Admin | NoScript | Loading | Stale,
	}
	ACLGenPass = Command{
		Name: "acl|genpass", Group: GroupServer, Since: "6.0.0", Arity: -2,
		Summary: "Make a random password.",
		Syntax:  "[bits:int]",
		Flags:   NoScript | Loading | Stale,
	}
	ACLGetUser = Command{
		Name: "acl|getuser", Group: GroupServer, Since: "6.0.0", Arity: 3,
		Summary: "Describe a user.",
		Syntax:  "username",
		Flags:   Admin | NoScript | Loading | Stale,
	}
	ACLHelp = Command{
		Name: "acl|help", Group: GroupServer, Since: "6.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale,
	}
	ACLList = Command{
		Name: "acl|list", Group: GroupServer, Since: "6.0.0", Arity: 2,
		Summary: "Give every user as a line of rules.",
		Flags:   Admin | NoScript | Loading | Stale,
	}
	ACLLoad = Command{
		Name: "acl|load", Group: GroupServer, Since: "6.0.0", Arity: 2,
		Summary: "Replace the users with those in the ACL file.",
		Flags:   Admin | NoScript | Loading | Stale,
	}
	ACLLog = Command{
		Name: "acl|log", Group: GroupServer, Since: "6.0.0", Arity: -2,
		Summary: "Show or clear the record of refusals.",
		Syntax:  "[count:int|RESET]",
		Flags:   Admin | NoScript | Loading | Stale,
	}
	ACLSave = Command{
		Name: "acl|save", Group: GroupServer, Since: "6.0.0", Arity: 2,
		Summary: "Write the users to the ACL file.",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    RequestAllNodes | ResponseAllSucceeded,
	}
	ACLSetUser = Command{
		Name: "acl|setuser", Group: GroupServer, Since: "6.0.0", Arity: -3,
		Summary: "Apply rules to a user, new or old.",
		Syntax:  "username [rule...]",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    RequestAllNodes | ResponseAllSucceeded,
	}
	ACLUsers = Command{
		Name: "acl|users", Group: GroupServer, Since: "6.0.0", Arity: 2,
		Summary: "List the users' names.",
		Flags:   Admin | NoScript | Loading | Stale,
	}
	ACLWhoAmI = Command{
		Name: "acl|whoami", Group: GroupServer, Since: "6.0.0", Arity: 2,
		Summary: "Name this connection's user.",
		Flags:   NoScript | Loading | Stale,
	}
)
