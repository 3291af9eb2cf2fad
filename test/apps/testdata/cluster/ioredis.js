// Usage: ioredis.js HOST:PORT,... tour|write|write-tuned. See cluster_test.go.
const { once } = require("node:events");
const { setTimeout: sleep } = require("node:timers/promises");
const { Cluster } = require("ioredis");

const name = "ioredis";
const [seeds, task] = process.argv.slice(2);

function connect(settings) {
  return new Cluster(seeds.split(","), settings).on("error", console.error);
}

async function tour() {
  const cluster = connect({ enableAutoPipelining: true });
  const keys = Array.from({ length: 100 }, (_, i) => `${name}:${i}`);
  let found = 0;
  for (const key of keys) {
    await cluster.set(key, key);
    found += (await cluster.get(key)) === key;
  }
  console.log("keys", found);

  // Only its automatic pipelines may span shards.
  const values = await Promise.all(keys.map((key) => cluster.get(key)));
  console.log("pipeline", values.join() === keys.join());

  const [a, b] = [`{${name}}a`, `{${name}}b`];
  const replies = await cluster.multi().incr(a).incrby(b, 2).exec();
  console.log("multi", ...replies.map(([error, value]) => error ?? value));
  console.log("script", await cluster.eval("return redis.call('incrby', KEYS[1], redis.call('get', KEYS[2]))", 2, a, b));

  await cluster.set(`{open}${name}`, "followed");
  console.log("ask", await cluster.get(`{open}${name}`));

  const subscriber = connect({ shardedSubscribers: true });
  await once(subscriber, "ready");
  await subscriber.subscribe(name);
  for (const node of cluster.nodes("master")) {
    const [[, message]] = await Promise.all([once(subscriber, "message"), node.publish(name, "everywhere")]);
    console.log("publish", message);
  }
  await subscriber.ssubscribe(name);
  const [[, message]] = await Promise.all([once(subscriber, "smessage"), cluster.spublish(name, "sharded")]);
  console.log("spublish", message);

  subscriber.disconnect();
  cluster.disconnect();
}

async function write() {
  const cluster = connect(task === "write-tuned" ? { retryDelayOnFailover: 50, maxRedirections: 100 } : {});
  for (let i = 0; ; await sleep(10)) {
    await cluster.set(`${name}:written:${i}`, i).then(() => console.log(i++), console.error);
  }
}

(task === "tour" ? tour : write)();
