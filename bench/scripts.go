//go:build linux

package main

const (
	// releaseLock takes the lock again, so that every request finds one to release.
	releaseLock = `
if redis.call('GET', KEYS[1]) == ARGV[1] then
  redis.call('DEL', KEYS[1])
  redis.call('SET', KEYS[1], ARGV[1])
  return 1
end
return 0`

	takeToken = `
local rate, burst, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local state = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens, at = tonumber(state[1]) or burst, tonumber(state[2]) or now
tokens = math.min(burst, tokens + math.max(0, now - at) * rate / 1000)
local allowed = 0
if tokens >= 1 then
  tokens, allowed = tokens - 1, 1
end
redis.call('HSET', KEYS[1], 'tokens', tokens, 'at', now)
redis.call('PEXPIRE', KEYS[1], 3600000)
return {allowed, math.floor(tokens)}`

	updateJSON = `
local job = cjson.decode(redis.call('GET', KEYS[1]))
job.attempts = job.attempts + 1
job.state = ARGV[1]
redis.call('SET', KEYS[1], cjson.encode(job))
return job.attempts`

	sumSquares = `
local squares, sum = {}, 0
for i = 1, 280 do
  squares[i] = i * i
end
for i = 1, #squares do
  sum = sum + squares[i]
end
return sum`
)

func scriptSuites() []suite {
	const (
		depth = 16
		run   = "EVALSHA <sha> 1 " + key
		lock  = "SET " + key + " " + value
		job   = `{"id":"########","name":"send-email","state":"waiting","attempts":0,"tags":["mail","bulk"]}`
	)
	return []suite{
		{dataSet{"locks", tinyCount, lock}, []workload{
			{name: "release and retake", script: releaseLock, request: run + " " + value, reply: ":1 ", depth: depth},
		}},
		{dataSet{"buckets", tinyCount, "HSET " + key + " tokens 100 at 0"}, []workload{
			{name: "token bucket", script: takeToken, request: run + " 10 100 17000????????", reply: "*2 :", depth: depth},
		}},
		{dataSet{"jobs", tinyCount, "SET " + key + " " + job}, []workload{
			{name: "JSON update", script: updateJSON, request: run + " active", reply: ":", depth: depth},
		}},
		{dataSet{"no data", 1, "PING"}, []workload{
			{name: "loop over a table", script: sumSquares, request: "EVALSHA <sha> 0", reply: ":7356580 ", depth: depth, target: 0.7, apart: true},
		}},
	}
}
