package spec

// The commands on positions, which sorted sets hold.
var (
	GeoAdd = Command{
		Name: "geoadd", Group: GroupGeo, Since: "3.2.0", Arity: -5,
		Summary: "Place members on the globe.",
		Syntax:  "key [NX|XX] [CH] (longitude:double latitude:double member)...",
		Flags:   Write | DenyOOM, ACL: CatGeo, Keys: oneKey(RW | Update),
	}
	GeoDist = Command{
		Name: "geodist", Group: GroupGeo, Since: "3.2.0", Arity: -4,
		Summary: "Measure how far apart two members are.",
		Syntax:  "key member1 member2 [M|KM|FT|MI]",
		Flags:   ReadOnly, ACL: CatGeo, Keys: oneKey(RO | Access),
	}
	GeoHash = Command{
		Name: "geohash", Group: GroupGeo, Since: "3.2.0", Arity: -2,
		Summary: "Give members' positions as geohashes.",
		Syntax:  "key [member...]",
		Flags:   ReadOnly, ACL: CatGeo, Keys: oneKey(RO | Access),
	}
	GeoPos = Command{
		Name: "geopos", Group: GroupGeo, Since: "3.2.0", Arity: -2,
		Summary: "Give members' positions as longitude and latitude.",
		Syntax:  "key [member...]",
		Flags:   ReadOnly, ACL: CatGeo, Keys: oneKey(RO | Access),
	}
	GeoRadius = Command{
		Name: "georadius", Group: GroupGeo, Since: "3.2.0", Arity: -6,
		Summary: "List or store the members near a point.",
		Syntax: "key longitude:double latitude:double radius:double (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] " +
			"[COUNT count:int [ANY]] [ASC|DESC] [STORE key|STOREDIST key]",
		Flags: Write | DenyOOM, ACL: CatGeo, Keys: geoRadiusKeys(6),
		DeprecatedSince: "6.2.0", ReplacedBy: "GEOSEARCH or GEOSEARCHSTORE ... BYRADIUS",
	}
	GeoRadiusRO = Command{
		Name: "georadius_ro", Group: GroupGeo, Since: "3.2.10", Arity: -6,
		Summary: "List the members near a point.",
		Syntax: "key longitude:double latitude:double radius:double (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] " +
			"[COUNT count:int [ANY]] [ASC|DESC]",
		Flags: ReadOnly, ACL: CatGeo, Keys: oneKey(RO | Access),
		DeprecatedSince: "6.2.0", ReplacedBy: "GEOSEARCH ... BYRADIUS",
	}
	GeoRadiusByMember = Command{
		Name: "georadiusbymember", Group: GroupGeo, Since: "3.2.0", Arity: -5,
		Summary: "List or store the members near another member.",
		Syntax: "key member radius:double (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count:int [ANY]] " +
			"[ASC|DESC] [STORE key|STOREDIST key]",
		Flags: Write | DenyOOM, ACL: CatGeo, Keys: geoRadiusKeys(5),
		DeprecatedSince: "6.2.0", ReplacedBy: "GEOSEARCH or GEOSEARCHSTORE ... FROMMEMBER BYRADIUS",
	}
	GeoRadiusByMemberRO = Command{
		Name: "georadiusbymember_ro", Group: GroupGeo, Since: "3.2.10", Arity: -5,
		Summary: "List the members near another member.",
		Syntax: "key member radius:double (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count:int [ANY]] " +
			"[ASC|DESC]",
		Flags: ReadOnly, ACL: CatGeo, Keys: oneKey(RO | Access),
		DeprecatedSince: "6.2.0", ReplacedBy: "GEOSEARCH ... FROMMEMBER BYRADIUS",
	}
	GeoSearch = Command{
		Name: "geosearch", Group: GroupGeo, Since: "6.2.0", Arity: -7,
		Summary: "List the members within a circle or rectangle.",
		Syntax: "key (FROMMEMBER member|FROMLONLAT longitude:double latitude:double) " +
			"(BYRADIUS radius:double (M|KM|FT|MI)|BYBOX width:double height:double (M|KM|FT|MI)) [ASC|DESC] " +
			"[COUNT count:int [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
		Flags: ReadOnly, ACL: CatGeo, Keys: oneKey(RO | Access),
	}
	GeoSearchStore = Command{
		Name: "geosearchstore", Group: GroupGeo, Since: "6.2.0", Arity: -8,
		Summary: "Store the members within a circle or rectangle.",
		Syntax: "destination:key source:key (FROMMEMBER member|FROMLONLAT longitude:double latitude:double) " +
			"(BYRADIUS radius:double (M|KM|FT|MI)|BYBOX width:double height:double (M|KM|FT|MI)) [ASC|DESC] " +
			"[COUNT count:int [ANY]] [STOREDIST]",
		Flags: Write | DenyOOM, ACL: CatGeo, Keys: []Key{at(1, OW|Update), at(2, RO|Access)},
	}
)
