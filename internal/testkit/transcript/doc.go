// Package transcript checks a server against conversations recorded from Redis.
//
// A family's external test is one line:
//
//	func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata", embedded.Start) }
//
// Each testdata/*.txt runs on a fresh server over RESP2, and on another over
// RESP3. Afterwards the journal is replayed into an empty server, which must end
// up with the same data, as must one that loads a dump. With the interop build tag
// each file also runs against Redis, so a stale or hand-written reply fails.
//
// # Recording
//
// Write only the steps. This fills in, or refreshes, all the rest from Redis:
//
//	go run ./internal/testkit/cmd/record FILE...
//
// # Steps
//
//	# A comment.
//	> SET k "a b\x00"       send a command, quoted as for redis-cli, and read a reply
//	B> GET k                the same on connection B (any capital; the default is A)
//	B> [blocks] BLPOP k 0   send, and go on once the server counts B as blocked
//	B> [send] PING          send, and go on at once
//	B<                      read the next reply or pushed message; "(closed)" at the end
//	close B                 hang up, and go on once the server has noticed
//	wait 50                 let 50 ms pass: Quoit's clock is advanced, Redis is waited for
//
// A connection opens on first use. Quoit's clock may stand still between waits,
// so see a timeout with [blocks], wait and a read. Redis's clock never does:
// keep deadlines either far off or passed by a wait.
//
// # Replies
//
// The reply follows its step, as resp.Value prints it. A second line,
// "resp3: ...", appears where RESP3's differs by more than the spelling of nulls.
//
// A relaxation in brackets, after ">" or "<", names what may vary:
//
//	> [sorted] SMEMBERS s      the order in the innermost aggregates
//	> [pairs] HGETALL h        the order of pairs
//	> [approx 500] PTTL k      each number, by up to 500
//	> [shape] SRANDMEMBER s 2  the content of strings and numbers
//	> [kind] COMMAND LIST      everything but the outermost kind
//	> [prefix 20] CLIENT INFO  everything after the line's first 20 bytes
//
// # The journal
//
// Write "journal:" after a step to pin what that one step journals. Recording
// expands it to a line for each command, or to "journal: none". SELECT is left
// out; a command outside database 0 starts with "(db 1)". A time in
// milliseconds that no command in the file spells out becomes "<deadline>".
// Redis removes expired keys when it likes, so pin no step that could see it do so.
package transcript
