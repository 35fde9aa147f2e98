import signal
import subprocess
import sys
from contextlib import closing
from itertools import count
from threading import Barrier, current_thread

import pytest

from cognee_iceberg.catalogs.concurrent import concurrently


def test_work_overlaps_and_results_keep_their_order():
    together = Barrier(4, timeout=30)

    def double(number):
        together.wait()
        return number * 2

    assert list(concurrently(double, range(40), 4)) == list(range(0, 80, 2))


def test_one_worker_is_the_calling_thread():
    assert set(concurrently(lambda _: current_thread(), range(3), 1)) == {current_thread()}


def test_only_a_few_items_are_taken_ahead():
    items = count()
    with closing(concurrently(str, items, 4)) as results:
        assert next(results) == "0"
    assert next(items) <= 16


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(concurrently(lambda number: 1 / number, [1, 0, 2], 4))


def test_ctrl_c_does_not_wait_for_work_in_flight():
    code = """import signal, threading
from cognee_iceberg.catalogs.concurrent import concurrently
signal.signal(signal.SIGINT, signal.default_int_handler)
def hang(item):
    if item == 1:
        print(flush=True)
    threading.Event().wait()
list(concurrently(hang, range(100), 2))"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
