package rdb

import (
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// Codec turns the store's values into Redis's format and back.
type Codec struct {
	// Retention is the server's for new streams, which one gets if its form states none.
	Retention stream.Retention
}

// CodecFor returns the Codec of a server's present settings.
func CodecFor(cfg *config.Config) Codec {
	return Codec{stream.Retention{Seconds: int32(cfg.Int("stream-idmp-duration").Load()), Tokens: int32(cfg.Int("stream-idmp-maxsize").Load())}}
}
