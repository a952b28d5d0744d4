"""The same scoring on Ray Data, with one reasoner an actor."""

import logging
import math
import os
import pickle
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any
from unittest import mock

from geosdk._extras import require
from geosdk.batch.jobs import Job, Record, Scorer, score
from geosdk.errors import DeviceError, GeoSDKError
from geosdk.reasoner import GeoReasoner
from geosdk.setup.bundle import Bundle
from geosdk_runtime.onnx.session import PROVIDERS, Compute

LOCAL = "local"
# A few seconds of work, which is all that a dying worker loses. Questions on one photo stay together, up to the most.
JOBS_A_BLOCK = 8
MAX_JOBS_A_BLOCK = 256
# The driver holds one round of blocks, and each round starts its actors afresh.
BLOCKS_A_ROUND = 4000
# A worker may die for reasons of its own. A row that is in hand at this many deaths is their cause.
TRIES = 2
# Blocks hold paths and results, never pixels.
LOCAL_STORE_BYTES = 256 * 2**20


@contextmanager
def on_ray(address: str, options: dict[str, Any]) -> Iterator[Scorer]:
    """``options`` are ``GeoReasoner``'s. The bundle and the photos must have the same paths on every node."""
    bundle = Bundle(options["bundle"])
    bundle.open().close()
    on_gpu = PROVIDERS.get(options["device"], PROVIDERS["cpu"]) != PROVIDERS["cpu"]
    # The driver needs no GPU of its own.
    threads = Compute("cpu" if on_gpu else options["device"], options["threads"]).threads or 1
    with redirect_stdout(sys.stderr), connected(address) as ray:
        resources = ray.cluster_resources()
        if on_gpu and not resources.get("GPU"):
            raise DeviceError(f"The Ray cluster has no GPU for --device {options['device']}; use --device cpu.")
        # An actor that is larger than every node would wait for ever.
        threads = min(threads, int(max(node["Resources"].get("CPU", 0) for node in ray.nodes())) or threads)
        yield partial(_score_in_rounds, ray, options | {"bundle": str(bundle.path), "threads": threads}, on_gpu)


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Ray, connected. A connection that the caller already has is used, and left open."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    require("ray", by="--ray")
    import ray
    import ray.data

    if ray.is_initialized():
        yield ray
        return
    with ExitStack() as stack:
        local = _keep_to_this_machine(stack) if address == LOCAL else {}
        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
        except (OSError, RuntimeError, ValueError) as error:
            raise GeoSDKError(f"Ray does not answer at {address} ({error}); check it with `ray status`.") from error
        yield ray


def _keep_to_this_machine(stack: ExitStack) -> dict[str, Any]:
    """Turn off the three ways in which a new Ray instance looks beyond loopback, and give its options."""
    # It finds its own address by a route to a public name server, and listens there.
    stack.enter_context(mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
    stack.enter_context(mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
    # Its API server asks three clouds' metadata services, even with the dashboard and usage reports off.
    stack.enter_context(mock.patch("ray._private.services.start_api_server", return_value=("", None)))
    # Its workers would give way to every other process, as a run without Ray does not.
    os.environ.setdefault("RAY_worker_niceness", "0")
    # Its search for TPUs can ask a metadata service too.
    return {"include_dashboard": False, "resources": {"TPU": 0}, "object_store_memory": LOCAL_STORE_BYTES}


class _Tries:
    """Ray runs a dead worker's block again for ever. This outlives the workers, and counts unfinished tries."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def begin(self, name: str) -> int:
        self._counts[name] += 1
        return self._counts[name]

    def end(self, name: str) -> None:
        self._counts[name] -= 1


class _Actor:
    """Blocks travel pickled, as Arrow would give all rows the fields of each. Errors travel with them."""

    def __init__(self, options: dict[str, Any], now: str, tries: Any) -> None:
        self._options, self._now, self._tries = options, now, tries
        self._geo: GeoReasoner | None = None

    def __call__(self, block: dict[str, bytes]) -> dict[str, bytes]:
        try:
            return {"records": pickle.dumps(list(self._score(pickle.loads(block["jobs"]))))}
        except GeoSDKError as error:
            return {"records": pickle.dumps(type(error)(f"On a Ray worker: {error}"))}

    def _score(self, jobs: list[Job]) -> Iterator[Record]:
        if self._geo is None:
            self._geo = GeoReasoner(**self._options)
        with self._try(f"block {jobs[0].row}") as is_spent:
            if not is_spent:
                yield from score(self._geo, jobs, self._now)
                return
            for job in jobs:
                with self._try(f"row {job.row}") as is_fatal:
                    fault = f"{job.input} ended {TRIES} workers, perhaps out of memory; give a smaller or a new copy."
                    yield from score(self._geo, [replace(job, fault=fault) if is_fatal else job], self._now)

    @contextmanager
    def _try(self, name: str) -> Iterator[bool]:
        import ray

        yield ray.get(self._tries.begin.remote(name)) > TRIES
        ray.get(self._tries.end.remote(name))


def _score_in_rounds(
    ray: Any, options: dict[str, Any], on_gpu: bool, jobs: Iterable[Job], now: str
) -> Iterator[Record]:
    blocks = _blocks(jobs)
    while items := [{"jobs": pickle.dumps(block)} for block in islice(blocks, BLOCKS_A_ROUND)]:
        resources = ray.cluster_resources()
        room = min(
            resources.get("CPU", 0) // options["threads"], len(items), resources.get("GPU", 0) if on_gpu else math.inf
        )
        tries = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_Tries).remote()
        dataset = ray.data.from_items(items, override_num_blocks=len(items))
        dataset.context.execution_options.preserve_order = True
        dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        scored = dataset.map(
            _Actor,
            fn_constructor_args=(options, now, tries),
            compute=ray.data.ActorPoolStrategy(size=max(1, int(room))),
            num_cpus=options["threads"],
            num_gpus=int(on_gpu),
        )
        try:
            for batch in scored.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                for content in batch["records"].to_pylist():
                    if isinstance(records := pickle.loads(content), GeoSDKError):
                        raise records
                    yield from records
        except ray.exceptions.RayError as error:
            cause = next(line for line in reversed([type(error).__name__, *str(error).splitlines()]) if line.strip())
            raise GeoSDKError(f"Ray gave up ({cause.strip()}); run the same command again to resume.") from error


def _blocks(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    block: list[Job] = []
    for job in jobs:
        shares_a_photo = bool(block and job.photos and job.photos == block[-1].photos)
        if len(block) >= (MAX_JOBS_A_BLOCK if shares_a_photo else JOBS_A_BLOCK):
            yield block
            block = []
        block.append(job)
    if block:
        yield block
