package node

import (
	"strings"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/store"
)

// followLimits keeps the keyspace's limits in step with the settings.
func followLimits(cfg *config.Config, keyspace *store.Keyspace) {
	var limits store.Limits
	fields := map[string]*int{
		"hash-max-listpack-entries": &limits.HashEntries, "hash-max-listpack-value": &limits.HashValueBytes,
		"set-max-listpack-entries": &limits.SetEntries, "set-max-listpack-value": &limits.SetValueBytes,
		"zset-max-listpack-entries": &limits.ZSetEntries, "zset-max-listpack-value": &limits.ZSetValueBytes,
		"set-max-intset-entries": &limits.IntSetEntries, "list-max-listpack-size": &limits.ListSize,
		"proto-max-bulk-len": &limits.StringBytes, "maxmemory-samples": &limits.Samples,
		"lfu-log-factor": &limits.FrequencyLogFactor, "lfu-decay-time": &limits.FrequencyDecayMinutes,
	}
	names := []string{"maxmemory-policy"}
	for name := range fields {
		names = append(names, name)
	}
	apply := func() error {
		for name, field := range fields {
			*field = int(min(cfg.Int(name).Load(), store.MaxValueBytes))
		}
		setPolicy(&limits, cfg.String("maxmemory-policy").Load())
		keyspace.SetLimits(limits)
		return nil
	}
	_ = apply() // it cannot fail
	cfg.OnChange(apply, names...)
}

// setPolicy reads a name such as volatile-lru.
func setPolicy(limits *store.Limits, name string) {
	scope, order, _ := strings.Cut(name, "-")
	limits.TimedOnly = scope == "volatile"
	limits.Usage = map[string]store.Usage{"lru": store.Reuse, "lfu": store.Frequency, "lrm": store.LastChange}[order]
	limits.Choice = map[string]store.Choice{
		"lru": store.LeastUsed, "lfu": store.LeastUsed, "lrm": store.LeastUsed,
		"ttl": store.SoonestToExpire, "random": store.AtRandom,
	}[order]
}
