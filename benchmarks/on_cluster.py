"""The rate per core, and the bytes that leave a worker per task. `python benchmarks/on_cluster.py FILE`"""

import os
import pickle
import sys
import time

from distributed import LocalCluster, WorkerPlugin

import ridgecli

WORKERS = 2


class ResultSizes(WorkerPlugin):
    name = "sizes"

    def setup(self, worker):
        self.worker, self.sizes = worker, []

    def transition(self, key, start, finish, **details):
        if start == "executing" and finish == "memory" and "attempt" in key:
            self.sizes.append(len(pickle.dumps(self.worker.data[key])))


if __name__ == "__main__":
    path = sys.argv[1]
    cluster = LocalCluster(n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, cluster.get_client() as client:
        client.register_plugin(ResultSizes())
        start = time.perf_counter()
        ridgecli.fit(path, target="y", lam=0.5, intervals=False, scheduler=cluster.scheduler_address)
        seconds = time.perf_counter() - start
        sizes = [
            size for own in client.run(lambda dask_worker: dask_worker.plugins["sizes"].sizes).values() for size in own
        ]
    print(f"{seconds:.1f} s, {os.path.getsize(path) / 1e6 / seconds / WORKERS:.0f} MB/s per core")
    print(f"{len(sizes)} tasks, at most {max(sizes) / 1e3:.0f} kB each")
