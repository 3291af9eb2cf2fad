package scripting_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/script"
)

func TestReshapedArgumentsDoNotReachTheNextScript(t *testing.T) {
	const reshape = `for i = 1, #ARGV do ARGV[i] = nil end
		for i = 1, 8 do ARGV['k' .. i] = 1 end for i = 1, 8 do ARGV['k' .. i] = nil end`
	const join = "local s = '' for _, v in pairs(ARGV) do s = s .. v end return s"
	c := connect(t)
	for n := range 12 {
		letters := "abcdefghijkl"[:n+1]
		c.Do(append([]string{"EVAL", reshape, "0"}, strings.Split(letters, "")...)...)
		c.Expect(`"`+letters+`"`, append([]string{"EVAL", join, "0"}, strings.Split(letters, "")...)...)
	}
}

func TestLongSourceIsRefused(t *testing.T) {
	c, source := connect(t), strings.Repeat(" ", script.MaxSourceBytes+1)
	c.Expect("(error) ERR Error compiling script (new function): the source is too long", "EVAL", source, "0")
	c.Expect("(error) ERR Error compiling function: the source is too long", "FUNCTION", "LOAD", "#!lua name=l\n"+source)
}

func TestCommandArgumentsAreCopiedOnce(t *testing.T) {
	const source = `local s, t = ('x'):rep(1e5), {} for i = 1, ARGV[1] do t[i] = s end
		return redis.acl_check_cmd('EXISTS', unpack(t))`
	c := connect(t)
	c.Expect("(integer) 1", "EVAL", source, "0", "1")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c.Expect("(integer) 1", "EVAL", source, "0", "200")
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 50e6 {
		t.Errorf("20 MB of arguments allocated %d bytes", taken)
	}
}

func TestFunctionsCountWhatOtherLibrariesKeep(t *testing.T) {
	c := connect(t)
	c.Do("FUNCTION", "LOAD", "#!lua name=a\nlocal s redis.register_function('keep', function() s = ('x'):rep(2^21) end)")
	c.Do("FUNCTION", "LOAD", "#!lua name=b\nredis.register_function('mib', function() collectgarbage() return gcinfo() / 1024 end)")
	c.Do("FCALL", "keep", "0")
	c.Expect("(integer) 2", "FCALL", "mib", "0")
	c.Do("FUNCTION", "DELETE", "a")
	c.Expect("(integer) 0", "FCALL", "mib", "0")
}
