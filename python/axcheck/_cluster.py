"""Spreads a run's shards over a Dask cluster."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from axcheck._program import flags, run

if TYPE_CHECKING:
    from distributed import Client


def run_merge(
    folders: Sequence[str | os.PathLike[str]], out: str | os.PathLike[str], max_missed: float | None
) -> dict[str, Any]:
    return run(["merge", *(os.path.abspath(folder) for folder in folders), *flags(out=out, max_missed=max_missed)])


def files_of_shard(run_shard: functools.partial[Any], shard: str) -> tuple[list[str], dict[str, bytes]]:
    """Runs on a worker, which need share no disk with the client. Gives the known findings that are gone, too."""
    with tempfile.TemporaryDirectory() as folder:
        result = run_shard(out=folder, shard=shard, jobs=run_shard.keywords["jobs"] or 1)
        files = [path for path in Path(folder).rglob("*") if path.is_file()]
        return result["gone"], {str(path.relative_to(folder)): path.read_bytes() for path in files}


def run_on_cluster(
    client: Client,
    run_shard: functools.partial[Any],
    shards: int | None,
    out: str | os.PathLike[str],
    max_missed: float | None,
) -> dict[str, Any]:
    """Dask runs the shard of a worker that it loses again, on another."""
    if not shards:
        client.wait_for_workers(1)
        shards = sum(client.nthreads().values())
    futures = [client.submit(files_of_shard, run_shard, f"{k + 1}/{shards}", pure=False) for k in range(shards)]
    with tempfile.TemporaryDirectory() as folder:
        for number, future in enumerate(futures):
            gone, files = future.result()
            for name, content in files.items():
                path = Path(folder, str(number), name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        return run_merge([folder], out, max_missed) | {"gone": gone}
