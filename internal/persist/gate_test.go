package persist_test

import (
	"syscall"
	"testing"

	"github.com/quoitdb/quoit/internal/disk/disktest"
)

func TestNoReplyShowsAFunctionThatIsNotOnDisk(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	breakFiles(fsys, "incr", syscall.EIO)
	const library = "#!lua name=lib\nredis.register_function{function_name='f', callback=function() return 1 end, flags={'no-writes'}}"
	expectMentions(t, s.connect().Do("FUNCTION", "LOAD", library).String(), "MISCONF")
	for _, args := range [][]string{{"FCALL", "f", "0"}, {"FUNCTION", "LIST"}, {"FUNCTION", "DUMP"}, {"FUNCTION", "STATS"}} {
		expectMentions(t, s.connect().Do(args...).String(), "MISCONF")
	}
}

func TestMessageWaitsForTheWriteThatWasPipelinedBeforeIt(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	subscriber := s.connect()
	subscriber.Do("SUBSCRIBE", "jobs")
	breakFiles(fsys, "incr", syscall.EIO)
	if err := s.Conn.Write([]byte("SET result 1\r\nPUBLISH jobs done\r\n")); err != nil {
		t.Fatal(err)
	}
	expectMentions(t, subscriber.Read().String(), "MISCONF")
}
