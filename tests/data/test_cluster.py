"""A real scheduler and worker processes, on loopback."""

import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_allclose

import ridgecli
from ridgecli.data import cluster
from ridgecli.data.sample import Sampler
from ridgecli.data.scheduler import wait
from ridgecli.tables.values.batch import Batch
from tests.helpers import COMMAND, ENVIRONMENT, SAMPLES, line, mixed_frame, run, run_json

# One test process starts the cluster for all of these.
pytestmark = pytest.mark.xdist_group("cluster")


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *arguments, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def scheduler(address):
    return dask("scheduler", "--host", "127.0.0.1", "--port", address.rpartition(":")[2])


def worker(address, name):
    return dask("worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--name", name)


@pytest.fixture(scope="module")
def address():
    with scheduler(address := free_address()), worker(address, "a"), worker(address, "b"):
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address


@pytest.fixture(scope="module")
def frame():
    frame = mixed_frame(0, 60_000).round(4)
    return frame.assign(subject=np.arange(len(frame)) // 7 % 40, w=np.arange(len(frame)) % 9)


@pytest.fixture(autouse=True)
def many_spans(monkeypatch):
    monkeypatch.setattr(cluster, "LEAST_SPAN_BYTES", 1)


@pytest.mark.parametrize("options", [{"auto": True}, {"curve": "x0", "interact": "city:size", "cv": 3, "weights": "w"}])
def test_derived_terms_come_from_the_same_sample(address, frame, write, options):
    path = write(frame.assign(y=frame["y"] + np.sin(frame["x1"])))
    here, there = (ridgecli.fit(path, target="y", **options, **where) for where in ({}, {"scheduler": address}))
    assert there.fits[0].design.names == here.fits[0].design.names
    assert_allclose(there.predict(frame.dropna()[:50]), here.predict(frame.dropna()[:50]), rtol=1e-7)


def assert_same(job, data, address, **options):
    here, there = (job(data, target="y", **options, **where) for where in ({}, {"scheduler": address}))
    here, there = getattr(here, "model", here), getattr(there, "model", there)
    assert len(here.fits) == len(there.fits)
    for number, (ours, theirs) in enumerate(zip(here.fits, there.fits, strict=True)):
        assert_allclose(line(there, number), line(here, number), rtol=1e-9)
        assert (theirs.rows, theirs.validation.rmse) == (ours.rows, pytest.approx(ours.validation.rmse, rel=1e-9))


@pytest.mark.parametrize("options", [{}, {"cv": 5}, {"cv_group": "subject"}, {"by": "city", "weights": "w", "cv": 3}])
def test_byte_ranges_give_the_result_of_one_machine(options, address, frame, write):
    assert_same(ridgecli.fit, write(frame), address, **options)


@pytest.mark.parametrize("job", [ridgecli.compare, ridgecli.path, ridgecli.dropout])
def test_files_and_row_groups_serve_every_job(job, address, frame, tmp_path):
    frame[:20_000].to_csv(tmp_path / "a.csv.gz", index=False)
    frame[20_000:].iloc[:, ::-1].to_parquet(tmp_path / "b.parquet", row_group_size=5000)
    assert_same(job, [tmp_path / "a.csv.gz", tmp_path / "b.parquet"], address)


def test_a_small_table_still_gets_leave_one_out(address):
    arguments = "fit", SAMPLES / "houses.csv"
    assert run_json(*arguments, "--scheduler", address) == run_json(*arguments)


@pytest.mark.parametrize("lines", [2, 80_000])
def test_a_cut_never_splits_a_quoted_cell(lines, address, frame, write, stream):
    stream(1 << 20)
    remarks = ["1,2\n" * lines + str(row) for row in range(3 if lines > 2 else 3000)]
    assert_same(ridgecli.fit, write(frame[: len(remarks)].assign(remark=remarks)), address, cv="gcv", lam=1)


def test_the_first_bad_cell_is_reported_as_on_one_machine(address, frame, write):
    broken = frame.astype({"x1": object})
    broken.loc[[41_234, 55_000], "x1"] = "oops"
    path = write(broken.to_csv(index=False, lineterminator="\r\n"))
    with pytest.raises(ridgecli.DataError, match=f"{path.name}, line 41236, column 'x1': 'oops'"):
        ridgecli.fit(path, target="y", scheduler=address)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that means another file in another process")
def test_a_file_that_a_worker_cannot_see_is_named(address):
    done = run("fit", "/proc/self/cwd/data.csv", "--scheduler", address, cwd=SAMPLES)
    assert (done.returncode, "a worker cannot see" in done.stderr) == (1, True)


@pytest.mark.parametrize("accepts", [False, True])
def test_a_scheduler_that_does_not_answer_is_an_error(accepts):
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if accepts:
            mute.listen()
        done = run("fit", SAMPLES / "data.csv", "--scheduler", f"tcp://127.0.0.1:{mute.getsockname()[1]}")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 2)


def test_a_worker_killed_mid_run_changes_nothing(address, frame, write):
    arguments = ["fit", *[write(frame)] * 30, "--target", "y", "--lam", "0.1", "--format", "csv"]
    with Client(address) as client, worker(address, "doomed") as doomed:
        client.wait_for_workers(3, timeout=60)
        (where,) = [key for key, info in client.scheduler_info()["workers"].items() if info["name"] == "doomed"]
        with subprocess.Popen(
            [*COMMAND, *arguments, "--scheduler", address], stdout=subprocess.PIPE, env=ENVIRONMENT, text=True
        ) as job:
            while not client.has_what().get(where) and job.poll() is None:
                time.sleep(0.01)
            assert job.poll() is None
            doomed.kill()
            printed = job.communicate(timeout=90)[0]
    there, here = (
        [float(row.split(",")[1]) for row in text.splitlines()[1:]] for text in (printed, run(*arguments).stdout)
    )
    assert_allclose(there, here, rtol=1e-9)


def test_a_tls_address_without_certificates_gets_a_message():
    done = run("fit", SAMPLES / "data.csv", "--scheduler", free_address().replace("tcp", "tls"))
    assert (done.returncode, "TLS certificates" in done.stderr) == (1, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_frozen_worker_and_a_frozen_or_dead_scheduler_are_named(frame, write, monkeypatch):
    monkeypatch.setattr("ridgecli.data.scheduler.SILENCE_SECONDS", 2)
    paths = [write(frame)] * 20
    with scheduler(address := free_address()) as head, worker(address, "only") as hand:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
        for process, stop, message in (
            (hand, signal.SIGSTOP, "worker at .* has not answered"),
            (head, signal.SIGSTOP, "scheduler has not answered"),
            (head, signal.SIGKILL, "lost the scheduler"),
        ):

            def stop_then_wait(client, future, process=process, stop=stop):
                result = wait(client, future)
                process.send_signal(stop)
                return result

            monkeypatch.setattr(cluster, "wait", stop_then_wait)
            with pytest.raises(ridgecli.DataError, match=message):
                ridgecli.fit(paths, scheduler=address)
            process.send_signal(signal.SIGCONT)
            time.sleep(0.7)


def test_parts_that_keep_only_their_share_give_the_whole_tables_sample():
    def rows(start, stop):
        return Batch(("row",), np.arange(start, stop, dtype=float)[:, None])

    (whole := Sampler.for_columns(5000)).add(rows(0, 100_000))
    parts = [Sampler.for_columns(5000, start, least_rows=90_000) for start in range(0, 100_000, 10_000)]
    for part in parts:
        part.add(rows(part.seen, part.seen + 10_000))
    assert sum(len(part.hashes) for part in parts) < 3 * whole.size
    assert Sampler.merge(parts).batch().numbers.tolist() == whole.batch().numbers.tolist()
