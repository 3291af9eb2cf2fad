// Usage: node jobs.js PORT. Prints a line for each attempt at a job, and fails if
// BullMQ's own records are wrong.
'use strict';

const assert = require('node:assert/strict');
const { Queue, QueueEvents, Worker } = require('bullmq');

const connection = { host: '127.0.0.1', port: Number(process.argv[2]) };
const HOUR_MS = 3_600_000;

// No lock lapses on a slow machine, which would rightly run its job again.
function startWorker(queue, processor, concurrency) {
  const worker = new Worker(queue.name, processor, { connection, concurrency, lockDuration: HOUR_MS });
  return worker.on('error', fail);
}

// Left alone, BullMQ would log an error and go on.
function fail(error) {
  console.error(error);
  process.exit(1);
}

// Resolves with the ids of the first `count` events of a kind.
function collect(events, kind, count) {
  const ids = [];
  return new Promise((resolve) => {
    events.on(kind, ({ jobId }) => ids.push(jobId) === count && resolve(ids));
  });
}

async function attempt(job) {
  const fails = job.attemptsMade < job.data.failures;
  console.log(job.id, fails ? 'failed' : 'succeeded');
  if (fails) throw new Error('not yet');
  await job.updateProgress(100);
  return { echo: job.data.text };
}

function describe(jobId, failures, options) {
  return { name: 'job', data: { failures, text: `${jobId} é\u{1f3af}` }, opts: { jobId, ...options } };
}

function workload() {
  const jobs = [describe('hopeless', 3, { attempts: 3 })];
  for (let i = 0; i < 100; i++) jobs.push(describe(`plain-${i}`, 0, { priority: i % 4 }));
  for (let i = 0; i < 10; i++) {
    const backoff = { type: i % 2 ? 'fixed' : 'exponential', delay: 10 * i };
    jobs.push(describe(`delayed-${i}`, 0, { delay: 100 + 30 * i }));
    jobs.push(describe(`retried-${i}`, 2, { attempts: 5, backoff }));
  }
  return jobs;
}

async function expectCounts(queue, counts) {
  const states = ['waiting', 'active', 'prioritized', 'delayed', 'completed', 'failed'];
  const actual = await queue.getJobCounts(...states);
  for (const state of states) assert.equal(actual[state], counts[state] ?? 0, state);
}

async function severalWorkers() {
  const queue = new Queue('work', { connection }).on('error', fail);
  const events = new QueueEvents('work', { connection, lastEventId: '0' }).on('error', fail);
  const jobs = workload();
  const finished = Promise.all([collect(events, 'completed', jobs.length - 1), collect(events, 'failed', 1)]);
  const workers = [1, 2, 4].map((concurrency) => startWorker(queue, attempt, concurrency));
  await Promise.all(workers.map((worker) => worker.waitUntilReady()));

  const [held] = await queue.addBulk([describe('promoted', 0, { delay: HOUR_MS })]);
  await queue.addBulk(jobs);
  await queue.addBulk(jobs); // An id that exists adds nothing.
  const [completed, failed] = await finished;
  const succeeding = jobs.slice(1);
  assert.deepEqual(completed.toSorted(), succeeding.map((job) => job.opts.jobId).sort());
  assert.deepEqual(failed, ['hopeless']);
  await expectCounts(queue, { completed: succeeding.length, failed: 1, delayed: 1 });

  const promoted = collect(events, 'completed', 1);
  await held.promote();
  assert.deepEqual(await promoted, ['promoted']);
  await Promise.all([...workers, events].map((each) => each.close()));

  await expectCounts(queue, { completed: succeeding.length + 1, failed: 1 });
  for (const { data, opts } of succeeding) {
    const job = await queue.getJob(opts.jobId);
    assert.deepEqual([job.returnvalue, job.attemptsMade, job.progress], [{ echo: data.text }, data.failures + 1, 100]);
  }
  assert.equal((await queue.getJob('hopeless')).failedReason, 'not yet');
  await queue.obliterate();
  assert.deepEqual(await (await queue.client).keys('bull:work:*'), []);
  await queue.close();
}

// Only one worker, started after the jobs were added, makes their order certain.
async function priorities() {
  const queue = new Queue('ranked', { connection }).on('error', fail);
  const names = ['10', '1a', '2097151', 'none', '2', '1000', '1b'];
  for (const name of names) await queue.add(name, {}, { priority: parseInt(name, 10) || 0 });
  const worker = startWorker(queue, async (job) => console.log('priority', job.name), 1);
  await collect(worker, 'completed', names.length);
  await worker.close();
  await expectCounts(queue, { completed: names.length });
  await queue.close();
}

severalWorkers().then(priorities).catch(fail);
