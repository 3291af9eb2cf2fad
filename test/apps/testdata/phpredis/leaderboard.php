<?php
// Usage: php leaderboard.php PORT. Prints what it finds, a line for each fact.

function connect(): Redis
{
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) $_SERVER['argv'][1]);
    return $redis;
}

function report(string $name, mixed $value): void
{
    echo $name, ' ', json_encode($value), "\n";
}

$redis = connect();
$batch = $redis->pipeline();
for ($i = 0; $i < 500; $i++) {
    $batch->zAdd('week', 1.5 * $i, "p$i");
}
report('players', array_sum($batch->exec()));
report('top', $redis->zRevRange('week', 0, 2, true));
report('climbed', $redis->multi()->zIncrBy('week', 1000, 'p7')->zRevRank('week', 'p7')->exec());

$rank = $redis->zRevRank('week', 'p250');
report('around', $redis->zRevRange('week', $rank - 1, $rank + 1));
$redis->zAdd('week', ['NX'], 3, 'ann', 9999, 'p2');
report('tied', $redis->zRangeByScore('week', '(1.5', '3', ['withscores' => true]));

$redis->zAdd('bonus', 1000, 'p1');
$redis->zUnionStore('overall', ['week', 'bonus'], [1, 2]);
report('overall', $redis->zRevRange('overall', 0, 1, true));

$redis->setOption(Redis::OPT_SCAN, Redis::SCAN_RETRY);
for ($cursor = null, $seen = []; $page = $redis->zScan('week', $cursor);) {
    $seen += $page;
}
report('scanned', count($seen));

$redis->watch('week');
connect()->zIncrBy('week', 1, 'ann');
report('raced', $redis->multi()->del('week')->exec());

report('trimmed', [$redis->zRemRangeByRank('week', 0, -11), $redis->zCard('week')]);
report('absent', [$redis->zScore('week', 'ann'), $redis->zRevRank('week', 'ann')]);
