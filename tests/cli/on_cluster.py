"""on_cluster.py RECORDING PARQUET: summarizes a job on two Dask workers and on threads, and prints both results."""

import json
import os
import sys

from distributed import Client, LocalCluster

import warpsight

TABLES = "ranks", "collectives", "rank_steps"


def keep_to_loopback(event, arguments):
    """The workers import this module too."""
    if event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        assert arguments[1][0] == "127.0.0.1", arguments


sys.addaudithook(keep_to_loopback)


def main(recording, parquet):
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None, memory_limit=0
    )
    with cluster, Client(cluster) as client:
        client.wait_for_workers(2)
        remote = warpsight.summarize(recording, client=client, parquet=parquet, tables=["kernels"])
        workers = client.run(lambda dask_worker: (os.getpid(), dask_worker.state.executed_count))
    results = {"cluster": remote, "threads": warpsight.summarize(recording), "whole": warpsight.open(recording)}
    printed = {where: {name: result.table(name).rows() for name in TABLES} for where, result in results.items()}
    json.dump(
        printed | {"pid": os.getpid(), "workers": list(workers.values()), "warnings": remote.warnings}, sys.stdout
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
