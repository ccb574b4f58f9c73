import os
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import pytest
from dataset.given import column, convert, delivery, record, run, write

import tfrace
from tfrace.dataset import conversion
from tfrace.dataset.workers import LocalPool, Lost, seems_large


def in_child(pool, task):
    """`run` would let this process take the task."""
    with pool._changed:
        pool._waiting.append((0, task))
        pool._changed.notify_all()
    return pool._next_finished()[1]


def test_a_child_gives_results_and_errors_and_its_death_loses_one_task():
    with closing(LocalPool(2)) as pool:
        pool.start()
        assert in_child(pool, os.getpid) != os.getpid()
        assert isinstance(in_child(pool, partial(int, "x")), ValueError)
        assert isinstance(in_child(pool, partial(os._exit, 1)), Lost)
        assert dict(pool.run([os.getpid])) == {0: os.getpid()}


def test_with_no_interpreter_to_start_this_process_does_it_all(source, target, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(source / "missing"))
    monkeypatch.setattr(conversion, "SMALLEST_TASK", 1)
    assert convert(write(source, {"a/x.log": run(0), "b/x.log": run(1)}), target, workers=2).incidents == 2


def test_a_script_with_no_main_guard_runs_once(source, target, tmp_path):
    write(source, {f"{n}.log": run(n) for n in range(12)})
    script = """
import sys, tfrace.dataset.conversion
print("started")
tfrace.dataset.conversion.SMALLEST_TASK = 1
print(tfrace.convert(*sys.argv[1:], workers=2))
"""
    write(tmp_path, {"script.py": script})
    done = subprocess.run([sys.executable, tmp_path / "script.py", source, target], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\nConverted 12 incidents with 12 runs.\n", "")


def test_a_dask_cluster_runs_the_same_tasks(source, target, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(conversion, "SMALLEST_TASK", 1)
    write(source, {f"{n}/x.log": run(n) for n in range(4)} | {"trail/1.gz": delivery(record(1))})
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "dask")}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as cluster:
        # Only the workers can convert.
        monkeypatch.setattr("tfrace.dataset.incidents.analyse", None)
        summary = convert(source, target, scheduler=cluster.scheduler_address)
    assert (summary.incidents, summary.trail_records, summary.failed) == (4, 1, [])
    assert column(target, "calls", "request_id") == ["request-1"]


def test_a_scheduler_address_that_makes_no_sense_is_refused(source, target):
    pytest.importorskip("distributed")
    with pytest.raises(tfrace.TfraceError, match="no Dask scheduler"):
        convert(write(source, {"x.log": run()}), target, scheduler="nonsense://127.0.0.1:9")


def test_workers_start_early_only_for_local_files_that_are_large_or_many(tmp_path):
    (tmp_path / "few").mkdir()
    (tmp_path / "few" / "small.log").write_bytes(bytes(1000))
    (tmp_path / "many").mkdir()
    for number in range(250):
        (tmp_path / "many" / f"{number}.log").touch()
    (tmp_path / "large.log").write_bytes(bytes(9 << 20))
    given = [tmp_path / name for name in ("few", "many", "large.log", "missing")]
    assert [seems_large([str(path)]) for path in (*given, "s3://bucket/logs")] == [False, True, True, False, False]


def test_a_lone_task_goes_to_an_idle_child():
    with closing(LocalPool(2)) as pool:
        pool.start()
        child = in_child(pool, os.getpid)
        while not pool._idle:
            time.sleep(0.01)
        assert dict(pool.run([os.getpid])) == {0: child}
