package spec

// The commands on connections.
var (
	Auth = Command{
		Name: "auth", Group: GroupConnection, Since: "1.0.0", Arity: -2,
		Summary: "Log in.",
		Syntax:  "[username] password",
		Flags:   NoScript | Loading | Stale | Fast | NoAuth | AllowBusy, ACL: CatConnection,
	}
	Client = Command{
		Name: "client", Group: GroupConnection, Since: "2.4.0", Arity: -2,
		Summary: "Inspect and control connections.",
		Subcommands: []*Command{
			&ClientCaching, &ClientGetName, &ClientGetRedir, &ClientHelp, &ClientID, &ClientInfo, &ClientKill,
			&ClientList, &ClientNoEvict, &ClientNoTouch, &ClientPause, &ClientReply, &ClientSetInfo,
			&ClientSetName, &ClientTracking, &ClientTrackingInfo, &ClientUnblock, &ClientUnpause,
		},
	}
	ClientCaching = Command{
		Name: "client|caching", Group: GroupConnection, Since: "6.0.0", Arity: 3,
		Summary: "Choose whether the next command's keys are tracked.",
		Syntax:  "(YES|NO)",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientGetName = Command{
		Name: "client|getname", Group: GroupConnection, Since: "2.6.9", Arity: 2,
		Summary: "Read this connection's name.",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientGetRedir = Command{
		Name: "client|getredir", Group: GroupConnection, Since: "6.0.0", Arity: 2,
		Summary: "Tell which connection receives this one's invalidations.",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientHelp = Command{
		Name: "client|help", Group: GroupConnection, Since: "5.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale, ACL: CatConnection,
	}
	ClientID = Command{
		Name: "client|id", Group: GroupConnection, Since: "5.0.0", Arity: 2,
		Summary: "Read this connection's number.",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientInfo = Command{
		Name: "client|info", Group: GroupConnection, Since: "6.2.0", Arity: 2,
		Summary: "Describe this connection.",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
		Tips: NondeterministicOutput,
	}
	ClientKill = Command{
		Name: "client|kill", Group: GroupConnection, Since: "2.4.0", Arity: -3,
		Summary: "Close the connections that fit a filter.",
		Syntax:  "(ip:port|([ID client-id:int]|[TYPE (NORMAL|MASTER|SLAVE|REPLICA|PUBSUB)]|[USER username]|[ADDR ip:port]|[LADDR ip:port]|[SKIPME (YES|NO)]|[MAXAGE maxage:int])...)",
		Flags:   Admin | NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientList = Command{
		Name: "client|list", Group: GroupConnection, Since: "2.4.0", Arity: -2,
		Summary: "Describe every connection.",
		Syntax:  "[TYPE (NORMAL|MASTER|REPLICA|PUBSUB)] [ID client-id:int...]",
		Flags:   Admin | NoScript | Loading | Stale, ACL: CatConnection,
		Tips: NondeterministicOutput,
	}
	ClientNoEvict = Command{
		Name: "client|no-evict", Group: GroupConnection, Since: "7.0.0", Arity: 3,
		Summary: "Choose whether this connection is spared when clients use too much memory.",
		Syntax:  "(ON|OFF)",
		Flags:   Admin | NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientNoTouch = Command{
		Name: "client|no-touch", Group: GroupConnection, Since: "7.2.0", Arity: 3,
		Summary: "Choose whether this connection's commands count as uses of keys.",
		Syntax:  "(ON|OFF)",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientPause = Command{
		Name: "client|pause", Group: GroupConnection, Since: "3.0.0", Arity: -3,
		Summary: "Hold back clients' commands for a while.",
		Syntax:  "timeout:int [WRITE|ALL]",
		Flags:   Admin | NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientReply = Command{
		Name: "client|reply", Group: GroupConnection, Since: "3.2.0", Arity: 3,
		Summary: "Turn this connection's replies on or off.",
		Syntax:  "(ON|OFF|SKIP)",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientSetInfo = Command{
		Name: "client|setinfo", Group: GroupConnection, Since: "7.2.0", Arity: 4,
		Summary: "Record which client library this connection uses.",
		Syntax:  "(LIB-NAME libname|LIB-VER libver)",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
		Tips: RequestAllNodes | ResponseAllSucceeded,
	}
	ClientSetName = Command{
		Name: "client|setname", Group: GroupConnection, Since: "2.6.9", Arity: 3,
		Summary: "Name this connection.",
		Syntax:  "connection-name",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
		Tips: RequestAllNodes | ResponseAllSucceeded,
	}
	ClientTracking = Command{
		Name: "client|tracking", Group: GroupConnection, Since: "6.0.0", Arity: -3,
		Summary: "Turn invalidation messages for a client's cache on or off.",
		Syntax:  "(ON|OFF) [REDIRECT client-id:int] [(PREFIX prefix)...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientTrackingInfo = Command{
		Name: "client|trackinginfo", Group: GroupConnection, Since: "6.2.0", Arity: 2,
		Summary: "Describe how this connection's keys are tracked.",
		Flags:   NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientUnblock = Command{
		Name: "client|unblock", Group: GroupConnection, Since: "5.0.0", Arity: -3,
		Summary: "End another connection's wait.",
		Syntax:  "client-id:int [TIMEOUT|ERROR]",
		Flags:   Admin | NoScript | Loading | Stale, ACL: CatConnection,
	}
	ClientUnpause = Command{
		Name: "client|unpause", Group: GroupConnection, Since: "6.2.0", Arity: 2,
		Summary: "End a pause early.",
		Flags:   Admin | NoScript | Loading | Stale, ACL: CatConnection,
	}
	Echo = Command{
		Name: "echo", Group: GroupConnection, Since: "1.0.0", Arity: 2,
		Summary: "Repeat a message back.",
		Syntax:  "message",
		Flags:   Loading | Stale | Fast, ACL: CatConnection,
	}
	Hello = Command{
		Name: "hello", Group: GroupConnection, Since: "6.0.0", Arity: -1,
		Summary: "Choose the protocol version and describe the server.",
		Syntax:  "[protover:int [AUTH username password] [SETNAME clientname]]",
		Flags:   NoScript | Loading | Stale | Fast | NoAuth | AllowBusy, ACL: CatConnection,
	}
	Ping = Command{
		Name: "ping", Group: GroupConnection, Since: "1.0.0", Arity: -1,
		Summary: "Check that the server answers.",
		Syntax:  "[message]",
		Flags:   Fast, ACL: CatConnection,
		Tips: RequestAllShards | ResponseAllSucceeded,
	}
	Quit = Command{
		Name: "quit", Group: GroupConnection, Since: "1.0.0", Arity: -1,
		Summary: "Hang up after this reply.",
		Flags:   NoScript | Loading | Stale | Fast | NoAuth | AllowBusy, ACL: CatConnection,
		DeprecatedSince: "7.2.0", ReplacedBy: "closing the socket",
	}
	Reset = Command{
		Name: "reset", Group: GroupConnection, Since: "6.2.0", Arity: 1,
		Summary: "Put this connection back as it was when it opened.",
		Flags:   NoScript | Loading | Stale | Fast | NoAuth | AllowBusy, ACL: CatConnection,
	}
	Select = Command{
		Name: "select", Group: GroupConnection, Since: "1.0.0", Arity: 2,
		Summary: "Switch this connection to another database.",
		Syntax:  "index:int",
		Flags:   Loading | Stale | Fast, ACL: CatConnection,
	}
)
