<?php
// Usage: phpredis.php HOST:PORT,... tour|write|write-tuned. See cluster_test.go.
// Its cluster client has neither pipelines nor sharded pub/sub.
const NAME = 'phpredis';
[, $seeds, $task] = $argv;

function connect(string $seeds, float $timeoutSeconds = 0): RedisCluster
{
    return new RedisCluster(null, explode(',', $seeds), $timeoutSeconds, $timeoutSeconds);
}

function tour(string $seeds): void
{
    $cluster = connect($seeds);
    $keys = array_map(fn ($i) => NAME . ":$i", range(0, 99));
    $cluster->mset(array_combine($keys, $keys));
    echo 'keys ', count(array_intersect_assoc($cluster->mget($keys), $keys)), "\n";

    [$a, $b] = ['{' . NAME . '}a', '{' . NAME . '}b'];
    echo 'multi ', implode(' ', $cluster->multi()->incr($a)->incrBy($b, 2)->exec()), "\n";
    echo 'script ', $cluster->eval("return redis.call('incrby', KEYS[1], redis.call('get', KEYS[2]))", [$a, $b], 2), "\n";

    $cluster->set('{open}' . NAME, 'followed');
    echo 'ask ', $cluster->get('{open}' . NAME), "\n";

    // Subscribing never returns, so another process does that, on another shard than that of "key".
    $subscriber = proc_open([PHP_BINARY, __FILE__, $seeds, 'subscribe'], [1 => ['pipe', 'w']], $pipes);
    do {
        $cluster->rawCommand('key', 'PUBLISH', NAME, 'everywhere');
        [$readable, $none] = [[$pipes[1]], []];
    } while (!stream_select($readable, $none, $none, 0, 10000));
    echo 'publish ', fgets($pipes[1]);
    proc_terminate($subscriber);
}

function write(RedisCluster $cluster): void
{
    for ($i = 0; ; usleep(10000)) {
        try {
            if ($cluster->set(NAME . ":written:$i", $i)) {
                echo $i++, "\n";
            }
        } catch (RedisClusterException | RedisException $error) {
            fwrite(STDERR, $error->getMessage() . "\n");
        }
    }
}

match ($task) {
    'tour' => tour($seeds),
    'subscribe' => connect($seeds)->subscribe([NAME], fn ($cluster, $channel, $message) => print("$message\n")),
    'write' => write(connect($seeds)),
    'write-tuned' => write(connect($seeds, 1)),
};
