"""Times the Python API and its peer on a DataFrame that is already in memory, and prints both times.

`python benchmarks/in_process.py TASK COMMAND KEYWORDS FILE`, where TASK is the peer's and KEYWORDS is JSON.
"""

import json
import sys
import time
import warnings

import peers

import ridgecli


def best_time(work):
    """The best of three runs, the first of which pays for the imports. A quick job runs more often, a slow one once."""
    times = []
    while (len(times) < 3 or sum(times[1:]) < 1) and sum(times) < 6:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    task, command, keywords, *paths = sys.argv[1:]
    frame, options = peers.read("polars", paths).to_pandas().copy(), json.loads(keywords)
    if command in ("predict", "score"):
        apply = getattr(ridgecli.load(options["model"]), command)
        ours = best_time(lambda: apply(frame))
    else:
        ours = best_time(lambda: getattr(ridgecli, command)(frame, **options))
    print(ours, best_time(lambda: getattr(peers, task)(frame)) if task != "none" else "nan")
