# Usage: redispy.py HOST:PORT,... tour|write|write-tuned. See cluster_test.go.
import itertools
import sys
import time

from redis.backoff import ConstantBackoff
from redis.cluster import ClusterNode, RedisCluster
from redis.exceptions import RedisClusterException, RedisError
from redis.retry import Retry

NAME = "redis-py"
seeds, task = [ClusterNode(*seed.split(":")) for seed in sys.argv[1].split(",")], sys.argv[2]
settings = {"retry": Retry(ConstantBackoff(0.05), 100)} if task == "write-tuned" else {}
cluster = RedisCluster(startup_nodes=seeds, decode_responses=True, **settings)


def await_message(receive):
    while not (message := receive(timeout=1)):
        pass
    return message["data"]


def tour():
    keys = [f"{NAME}:{i}" for i in range(100)]
    for key in keys:
        cluster.set(key, key)
    print("keys", sum(cluster.get(key) == key for key in keys))

    pipeline = cluster.pipeline()
    for key in keys:
        pipeline.get(key)
    print("pipeline", str(pipeline.execute() == keys).lower())

    a, b = f"{{{NAME}}}a", f"{{{NAME}}}b"
    print("multi", *cluster.pipeline(transaction=True).incr(a).incrby(b, 2).execute())
    print("script", cluster.eval("return redis.call('incrby', KEYS[1], redis.call('get', KEYS[2]))", 2, a, b))

    cluster.set(f"{{open}}{NAME}", "followed")
    print("ask", cluster.get(f"{{open}}{NAME}"))

    first, *_, last = cluster.get_primaries()
    with cluster.pubsub(node=first) as subscriber:
        subscriber.subscribe(NAME)
        await_message(subscriber.get_message)
        cluster.publish(NAME, "everywhere", target_nodes=last)
        print("publish", await_message(subscriber.get_message))

    subscriber = cluster.pubsub()
    subscriber.ssubscribe(NAME)
    await_message(subscriber.get_sharded_message)
    cluster.spublish(NAME, "sharded")
    print("spublish", await_message(subscriber.get_sharded_message))


def acknowledged(i):
    try:
        return cluster.set(f"{NAME}:written:{i}", i)
    except (RedisError, RedisClusterException) as error:
        print(repr(error), file=sys.stderr)
        return False


def write():
    for i in itertools.count():
        while not acknowledged(i):
            time.sleep(0.01)
        print(i, flush=True)
        time.sleep(0.01)


tour() if task == "tour" else write()
