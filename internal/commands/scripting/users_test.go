package scripting_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

func TestLibraryStateIsEachUsersOwn(t *testing.T) {
	const observe = "return {cjson.encode(1.23456), math.random(1000000)}"
	addr := embedded.Start(t).Addr
	first, second := client.Connect(t, addr), client.Connect(t, addr)
	first.Expect("OK", "ACL", "SETUSER", "second", "on", "nopass", "+@all")
	second.Expect("OK", "AUTH", "second", "any")
	fresh := first.Do("EVAL", observe, "0").String()
	first.Do("EVAL", "cjson.encode_number_precision(2) math.randomseed(42)", "0")
	second.Expect(fresh, "EVAL", observe, "0")
	first.Expect(`"1.2"`, "EVAL", "return cjson.encode(1.23456)", "0")
}
