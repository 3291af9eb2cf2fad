package spec

// All returns every top-level command, family by family, in a new slice.
func All() []*Command {
	return []*Command{
		&Append, &Decr, &DecrBy, &DelEx, &DelIfEq, &Digest, &Get, &GetDel, &GetEx, &GetRange, &GetSet,
		&Incr, &IncrBy, &IncrByFloat, &IncrEx, &LCS, &MGet, &MSet, &MSetEx, &MSetNX, &PSetEx, &Set, &SetEx,
		&SetNX, &SetRange, &StrLen, &Substr,

		&BitCount, &BitField, &BitFieldRO, &BitOp, &BitPos, &GetBit, &SetBit,

		&PFAdd, &PFCount, &PFDebug, &PFMerge, &PFSelfTest,

		&GeoAdd, &GeoDist, &GeoHash, &GeoPos, &GeoRadius, &GeoRadiusRO, &GeoRadiusByMember,
		&GeoRadiusByMemberRO, &GeoSearch, &GeoSearchStore,

		&HDel, &HExists, &HExpire, &HExpireAt, &HExpireTime, &HGet, &HGetAll, &HGetDel, &HGetEx, &HIncrBy,
		&HIncrByFloat, &HKeys, &HLen, &HMGet, &HMSet, &HPersist, &HPExpire, &HPExpireAt, &HPExpireTime,
		&HPTTL, &HRandField, &HScan, &HSet, &HSetEx, &HSetNX, &HStrLen, &HTTL, &HVals,

		&BLMove, &BLMPop, &BLPop, &BRPop, &BRPopLPush, &LIndex, &LInsert, &LLen, &LMove, &LMPop, &LPop,
		&LPos, &LPush, &LPushX, &LRange, &LRem, &LSet, &LTrim, &RPop, &RPopLPush, &RPush, &RPushX,

		&SAdd, &SCard, &SDiff, &SDiffStore, &SInter, &SInterCard, &SInterStore, &SIsMember, &SMembers,
		&SMIsMember, &SMove, &SPop, &SRandMember, &SRem, &SScan, &SUnion, &SUnionStore,

		&BZMPop, &BZPopMax, &BZPopMin, &ZAdd, &ZCard, &ZCount, &ZDiff, &ZDiffStore, &ZIncrBy, &ZInter,
		&ZInterCard, &ZInterStore, &ZLexCount, &ZMPop, &ZMScore, &ZPopMax, &ZPopMin, &ZRandMember, &ZRange,
		&ZRangeByLex, &ZRangeByScore, &ZRangeStore, &ZRank, &ZRem, &ZRemRangeByLex, &ZRemRangeByRank,
		&ZRemRangeByScore, &ZRevRange, &ZRevRangeByLex, &ZRevRangeByScore, &ZRevRank, &ZScan, &ZScore,
		&ZUnion, &ZUnionStore,

		&XAck, &XAckDel, &XAdd, &XAutoClaim, &XCfgSet, &XClaim, &XDel, &XDelEx, &XGroup, &XIDMPRecord,
		&XInfo, &XLen, &XNack, &XPending, &XRange, &XRead, &XReadGroup, &XRevRange, &XSetID, &XTrim,

		&Copy, &Del, &Dump, &Exists, &Expire, &ExpireAt, &ExpireTime, &Keys, &Migrate, &Move, &Object,
		&Persist, &PExpire, &PExpireAt, &PExpireTime, &PTTL, &RandomKey, &Rename, &RenameNX, &Restore,
		&RestoreAsking, &Scan, &Sort, &SortRO, &Touch, &TTL, &Type, &Unlink, &Wait, &WaitAOF,

		&Discard, &Exec, &Multi, &Unwatch, &Watch,

		&Eval, &EvalRO, &EvalSHA, &EvalSHARO, &FCall, &FCallRO, &Function, &Script,

		&PSubscribe, &Publish, &PubSubCmd, &PUnsubscribe, &SPublish, &SSubscribe, &Subscribe, &SUnsubscribe,
		&Unsubscribe,

		&Auth, &Client, &Echo, &Hello, &Ping, &Quit, &Reset, &Select,

		&CommandCmd, &Config, &DBSize, &FlushAll, &FlushDB, &Info, &Lolwut, &Module, &Shutdown, &SwapDB,
		&Time, &TrimSlots,

		&BGRewriteAOF, &BGSave, &LastSave, &Save,

		&Failover, &PSync, &ReplConf, &ReplicaOf, &Role, &SlaveOf, &Sync,

		&AskingCmd, &Cluster, &ReadOnlyCmd, &ReadWrite,

		&ACL,

		&Debug, &HotKeys, &Latency, &Memory, &Monitor, &SlowLog,
	}
}
