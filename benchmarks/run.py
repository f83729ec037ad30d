"""Times ridgecli beside its peers, as whole processes in one run, and prints a Markdown table."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from jobs import JOBS

from ridgecli.tables.csv import compiled

HERE = Path(__file__).parent
RIDGECLI = str(Path(sys.executable).with_name("ridgecli"))
WAYS = ("file", "pipe", "peer", "parse", "glmnet", "api")
HEADER = "job", "file", "MB", "pipe", "parse alone", "scikit-learn", "ratio", "glmnet", "API", "its peer", "ratio"
# Some machines pin OpenBLAS to an old, slow kernel.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}


def script(name, *arguments):
    return [sys.executable, str(HERE / name), *map(str, arguments)]


def run_once(command, piped):
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    feeder = subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) if piped else None
    source = feeder.stdout if feeder else subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL, env=ENVIRONMENT)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command[:8])}")
    if feeder:
        feeder.communicate()
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


@cache
def best_run(command, piped=None, most=3):
    """The best of a few runs; a slow command runs fewer times."""
    runs = []
    while len(runs) < most and sum(seconds for seconds, _ in runs) < 5:
        runs.append(run_once(command, piped))
    return min(runs)


def peer_time(task, files):
    """The faster of polars and pandas. Where the fit dwarfs the reading, one reader is enough."""
    seconds = best_run(tuple(script("peers.py", task, "polars", *files)))[0]
    return (
        seconds
        if seconds > 20
        else min(seconds, best_run(tuple(script("peers.py", task, "pandas", *files)), most=1)[0])
    )


def table_files(folder, name):
    if not (path := folder / name).exists():
        subprocess.run(script("tables.py", name, path), check=True)
    return [str(file) for file in (sorted(path.iterdir()) if path.is_dir() else [path])]


@cache
def saved_model(folder):
    model = str(folder / "model.json")
    run_once([RIDGECLI, "fit", *table_files(folder, "tall.csv"), "--lam", "0.5", "--save", model], None)
    return model


@cache
def has_glmnet():
    probe = ["Rscript", "-e", "library(glmnet); library(data.table)"]
    return shutil.which("Rscript") and subprocess.run(probe, capture_output=True).returncode == 0


def measure(job, folder, ways):
    files, options = table_files(folder, job.table), {"target": "y"} | job.options
    if job.command in ("predict", "score"):
        options = {"model": saved_model(folder)}
        command = (RIDGECLI, job.command, options["model"], "--quiet")
    else:
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in options.items()
        ]
        command = (RIDGECLI, job.command, *flags, "--quiet")
    has_peer, found = job.peer != "none", {}
    # Reading the table once leaves it in the page cache for every contender alike.
    subprocess.run(["cat", *files], stdout=subprocess.DEVNULL, check=True)
    found["file"], found["MB"] = best_run((*command, *files))
    if "pipe" in ways and len(files) == 1:
        found["pipe"] = best_run(command, files[0], most=2)[0]
    if "parse" in ways and job.table.endswith(".csv"):
        found["parse"] = best_run(tuple(script("peers.py", "parse", "pyarrow", *files)))[0]
    if "peer" in ways and has_peer:
        found["peer"] = peer_time(job.peer, files)
    if "glmnet" in ways and job.glmnet and has_glmnet():
        found["glmnet"] = best_run(("Rscript", str(HERE / "glmnet.R"), job.peer, *files))[0]
    if (
        "api" in ways
        and has_peer
        and job.command not in ("convert", "columns")
        and not job.name.startswith(("gzip", "Parq"))
    ):
        task = job.peer.replace("write_predictions", "predict") if 0 < found.get("peer", 0) < 20 else "none"
        timing = script("in_process.py", task, job.command, json.dumps(options), *files)
        found["api"], found["api peer"] = map(float, subprocess.check_output(timing, env=ENVIRONMENT).split())
    return found


def row(job, found):
    def seconds(way):
        return f"{found[way]:.{2 if found[way] >= 0.1 else 4}f}" if found.get(way, 0) > 0 else ""

    def ratio(peer, ours):
        return f"{found[peer] / found[ours]:.1f}×" if found.get(peer, 0) > 0 else ""

    whole = seconds("file"), f"{found['MB']:.0f}", *map(seconds, ("pipe", "parse", "peer")), ratio("peer", "file")
    return job.name, *whole, *map(seconds, ("glmnet", "api", "api peer")), ratio("api peer", "api")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the jobs whose name matches")
    parser.add_argument("--data", type=Path, default=HERE / "data", help="where the tables are kept (about 12 GB)")
    parser.add_argument("--ways", default=",".join(WAYS), help="which of %(default)s to time")
    arguments = parser.parse_args()
    arguments.data.mkdir(parents=True, exist_ok=True)
    # The kernel is compiled once on a machine, and so is not timed.
    (cache_folder := compiled.cache_path().parent).mkdir(mode=0o700, parents=True, exist_ok=True)
    compiled.start_compiler(cache_folder).wait()
    print(f"| {' | '.join(HEADER)} |\n| --- |{' ---: |' * (len(HEADER) - 1)}")
    for job in JOBS:
        if re.search(arguments.pattern, job.name):
            print(f"| {' | '.join(row(job, measure(job, arguments.data, arguments.ways.split(','))))} |", flush=True)


if __name__ == "__main__":
    main()
