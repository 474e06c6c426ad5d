"""The workload and the measurement of the `durable-*` scenarios, for sides in Python."""

import json
import sqlite3
import sys
import tempfile
import time
from contextlib import closing

STEP_COUNT = 30
SIZE_RUN_COUNT = 100
MIN_SAMPLE_SECONDS = 0.1
SYNCHRONOUS_FULL = 2
BODY = ("The museum opens at nine on weekdays and at ten on Sundays. " * 33)[:1990]

call_count = 0


def execute_step(index):
    """Counts the call and returns the step's result: about 2,060 bytes of JSON."""
    global call_count
    call_count += 1
    path = f"/visit/page-{index}"
    return json.dumps({"body": BODY, "id": index, "path": path, "title": "Opening hours"})


def query_scalar(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchone()[0]


def main(open_runner):
    """Prints one sample. `open_runner(path)` is a context manager that yields a function, which
    executes one run and returns the results of its steps."""
    expected = [execute_step(index) for index in range(STEP_COUNT)]
    with (
        tempfile.TemporaryDirectory() as directory,
        open_runner(path := f"{directory}/runs.db") as run,
    ):

        def run_and_verify():
            before = call_count
            if run() != expected or call_count - before != STEP_COUNT:
                sys.exit("the run did not execute each step exactly once and return its result")

        # No side changes `synchronous`, so a new connection shows what they all use.
        journal_mode = query_scalar(path, "PRAGMA journal_mode")
        synchronous = query_scalar(path, "PRAGMA synchronous")
        if journal_mode != "wal" or synchronous != SYNCHRONOUS_FULL:
            sys.exit(f"expected WAL and synchronous=FULL, got {journal_mode=}, {synchronous=}")
        match sys.argv[1:]:
            case ["durable-step"]:
                print(f"{measure_seconds_per_run(run_and_verify) * 1e3 / STEP_COUNT:.4f} ms")
            case ["durable-size"]:
                print(f"{measure_bytes_per_run(run_and_verify, path) / 1024:.4f} KiB")
            case _:
                sys.exit("unknown scenario; expected durable-step or durable-size")


def measure_seconds_per_run(run):
    run()
    start = time.perf_counter()
    run_count = 0
    while (elapsed := time.perf_counter() - start) < MIN_SAMPLE_SECONDS:
        run()
        run_count += 1
    return elapsed / run_count


def measure_bytes_per_run(run, path):
    size_query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    before = query_scalar(path, size_query)
    for _ in range(SIZE_RUN_COUNT):
        run()
    return (query_scalar(path, size_query) - before) / SIZE_RUN_COUNT
