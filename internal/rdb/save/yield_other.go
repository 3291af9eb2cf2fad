//go:build !linux

package save

import (
	"runtime"
	"time"
)

func yieldCore() { runtime.Gosched() }

func nap() { time.Sleep(100 * time.Microsecond) }
