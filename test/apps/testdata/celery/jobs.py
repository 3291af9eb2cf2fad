"""Usage: jobs.py PORT LOG [WORKER]

Runs jobs on two workers, which append a line to LOG for each attempt, and fails
if a result is wrong. With a name for WORKER, it is one of those workers.
"""

import subprocess
import sys
import time

import redis
from celery import Celery, chord
from celery.result import ResultSet

PORT, LOG = sys.argv[1:3]
WORKERS = ["first@localhost", "second@localhost"]
PATIENCE_SECONDS = 60

app = Celery("jobs", broker=f"redis://127.0.0.1:{PORT}/0", backend=f"redis://127.0.0.1:{PORT}/1")
app.conf.task_acks_late = True


@app.task(name="attempt", bind=True, max_retries=2)
def attempt(self, name, failures, value):
    fails = self.request.retries < failures
    with open(LOG, "a") as log:
        log.write(f"{name} {'failed' if fails else 'succeeded'}\n")
    if fails:
        raise self.retry(exc=ValueError(name), countdown=0.1)
    return value


@app.task(name="total")
def total(values):
    return sum(values)


def wait_until(what, condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)


def run_jobs():
    summed = chord(attempt.s(f"plain-{i}", 0, i) for i in range(100))(total.s())
    delayed = [attempt.apply_async((f"delayed-{i}", 0, i), countdown=0.05 * (i + 1)) for i in range(10)]
    retried = [attempt.delay(f"retried-{i}", 2, i) for i in range(10)]
    hopeless = attempt.delay("hopeless", 3, None)

    assert summed.get(PATIENCE_SECONDS) == sum(range(100))
    assert ResultSet(delayed + retried).get(PATIENCE_SECONDS) == 2 * list(range(10))
    error = hopeless.get(PATIENCE_SECONDS, propagate=False)
    assert (hopeless.state, repr(error)) == ("FAILURE", "ValueError('hopeless')")

    # A message that is neither queued nor unacknowledged cannot run again.
    broker = redis.Redis("127.0.0.1", int(PORT))
    wait_until("all is acknowledged", lambda: not broker.exists("celery", "unacked", "unacked_index"))


def main():
    workers = [subprocess.Popen([sys.executable, "-B", *sys.argv, name]) for name in WORKERS]
    try:
        wait_until("the workers answer", lambda: len(app.control.ping(WORKERS)) == len(WORKERS))
        run_jobs()
    finally:
        for worker in workers:
            worker.terminate()
    assert [worker.wait() for worker in workers] == [0] * len(WORKERS)


if len(sys.argv) > 3:
    app.worker_main(["--quiet", "worker", "--concurrency=2", "--hostname", sys.argv[3]])
else:
    main()
