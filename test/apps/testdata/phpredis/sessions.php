<?php
// Usage: php sessions.php PORT [ROLE]. Prints what it finds, a line for each fact.
// With a role, it is one of the processes that compete for the session.

const PREFIX = 'PHPREDIS_SESSION:';
const ID = 'shared';
const BINARY = "\0\r\n\xff";

[, $port, $role] = $argv + [2 => 'main'];

// PHP starts no session once it has printed anything.
ob_start();

function open_session(int $lockRetries = -1): void
{
    global $port;
    ini_set('session.save_handler', 'redis');
    ini_set('redis.session.locking_enabled', '1');
    ini_set('redis.session.lock_expire', '3600');
    ini_set('redis.session.lock_retries', (string) $lockRetries);
    session_id(ID);
    session_start([
        'save_path' => "tcp://127.0.0.1:$port",
        'use_cookies' => 0,
        'cache_limiter' => '',
        'gc_maxlifetime' => 3600,
    ]);
}

function report(string $name, mixed $value): void
{
    echo $name, ' ', json_encode($value), "\n";
}

function run_together(string ...$roles): void
{
    global $port;
    $start = fn ($role) => proc_open([PHP_BINARY, '-d', 'display_errors=stdout', __FILE__, $port, $role], [], $pipes);
    foreach (array_map($start, $roles) as $process) {
        proc_close($process) === 0 or throw new RuntimeException('a competing process failed');
    }
}

// Without the lock, these would lose each other's updates.
function visitor(): void
{
    for ($i = 0; $i < 50; $i++) {
        open_session();
        $_SESSION['visits']++;
        session_write_close();
    }
}

// It gives up on the lock, so PHP complains and its write must be refused.
function intruder(): void
{
    @open_session(lockRetries: 1);
    $_SESSION['intruded'] = true;
    @session_write_close();
}

function main(): void
{
    global $port;
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) $port);

    open_session();
    report('locked', $redis->exists(PREFIX . ID . '_LOCK') === 1);
    run_together('intruder');
    report('intruded', $redis->exists(PREFIX . ID) === 1);
    $_SESSION = ['visits' => 0, 'binary' => BINARY];
    session_write_close();
    report('unlocked', $redis->exists(PREFIX . ID . '_LOCK') === 0);

    run_together('visitor', 'visitor', 'visitor', 'visitor');
    open_session();
    report('visits', $_SESSION['visits']);
    report('binary', $_SESSION['binary'] === BINARY);
    report('expires', $redis->ttl(PREFIX . ID) > 0);

    session_regenerate_id(delete_old_session: true);
    report('renamed', ['old' => $redis->exists(PREFIX . ID), 'visits' => $_SESSION['visits']]);
    session_destroy();
    report('remaining', $redis->keys('*'));
}

$role();
