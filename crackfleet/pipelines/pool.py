"""This module sends items through Ray Data to a pool of workers that each load a model once."""

import pickle
import queue
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from crackfleet.errors import CrackfleetError, TransientError
from crackfleet.pipelines.cluster import PoolSize, adopt, last_line, silence, storage_variables

# Takes the name of the worker's GPU, if it has one, and returns the function to apply to each item.
type MakeWorker = Callable[[str | None], Callable[[Any], Any]]
ROUNDS = 3
BUSY_SHARE = 0.5  # a pool with this share of its slots in use is brought back to its full size
CHECK_EVERY_S = 30
NO_NODES_S = 1800  # long enough for a cloud to start a machine and install on it
OVERTIME_S = 900  # allowed past a run's time limit, so that workers can finish their files


class PoolActor:
    """A pool actor is one worker. It returns each item's answer or error, pickled."""

    def __init__(self, make_worker: MakeWorker, variables: dict[str, str]) -> None:
        import ray

        adopt(variables)
        gpus = ray.get_gpu_ids()
        gpu = f"{ray.get_runtime_context().get_node_id()}:{gpus[0]}" if gpus else None
        self._work = make_worker(gpu)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            answer = self._work(pickle.loads(bytes.fromhex(row["item"])))
        except CrackfleetError as error:  # results cannot be written, so going on is pointless
            answer = error
        except Exception as error:  # Ray would drop the item, as if the worker had died
            answer = CrackfleetError(f"internal error: {traceback.format_exception(error)[-2:]}")
        return {"key": row["key"], "answer": pickle.dumps(answer).hex()}


def answers(
    make_worker: MakeWorker,
    pending: dict[int, Any],
    pool: PoolSize,
    in_flight: int = 2,
    overlap: bool = False,
    stop_at_s: float | None = None,
) -> Iterator[Any]:
    """Yields the answer to each item in `pending`, and takes the item out as its answer comes.

    The items that are left had their worker die. With `overlap`, a worker takes its `in_flight`
    items at once, in threads.
    """
    import ray.data

    _configure()
    workers = min(pool.workers, len(pending))
    # Items travel as text, since NumPy drops the zeros that bytes end in.
    rows = [{"key": key, "item": pickle.dumps(item).hex()} for key, item in pending.items()]
    stage = ray.data.from_items(rows, override_num_blocks=len(pending)).map(
        PoolActor,
        fn_constructor_args=(make_worker, storage_variables()),
        compute=ray.data.ActorPoolStrategy(
            min_size=1,
            max_size=workers,
            initial_size=workers,
            max_tasks_in_flight_per_actor=in_flight,
            max_concurrent_calls_per_actor=in_flight if overlap else 1,
            enable_true_multi_threading=overlap,
        ),
        num_cpus=1,
        num_gpus=pool.gpus_each,
        # Ray would retry an item forever. This way it replaces the worker and drops the item.
        max_restarts=0,
    )
    try:
        blocks = stage.iter_batches(batch_size=None, prefetch_batches=0)
        for block in _with_timeouts(blocks, stop_at_s):
            for key, packed in zip(block["key"], block["answer"], strict=True):
                answer = pickle.loads(bytes.fromhex(packed))
                if isinstance(answer, CrackfleetError):
                    raise answer
                if pending.pop(int(key), None):
                    yield answer
    except ray.exceptions.RayError as error:
        raise TransientError(f"Ray stopped the workers: {last_line(error)}") from error


def surviving(make_worker: MakeWorker, items: Sequence[Any], pool: PoolSize) -> Iterator[Any]:
    """Yields the answers in any order. An item whose worker dies in every round is left out."""
    pending = dict(enumerate(items))
    for _ in range(ROUNDS):
        if pending:
            yield from answers(make_worker, pending, pool)


def _with_timeouts(blocks: Iterable[Any], stop_at_s: float | None) -> Iterator[Any]:
    """Yields the blocks, but gives up on a machine that never comes or a worker that hangs.

    Ray Data alone would wait for either forever.
    """
    import ray

    arrivals, source, end = queue.SimpleQueue[Any](), iter(blocks), object()

    def fetch() -> None:
        try:
            arrivals.put(next(source, end))
        except BaseException as error:
            arrivals.put(error)

    while True:
        threading.Thread(target=fetch, daemon=True).start()
        asked_s = had_nodes_s = time.time()
        while True:
            with suppress(queue.Empty):
                block = arrivals.get(timeout=CHECK_EVERY_S)
                break
            if ray.cluster_resources().get("CPU"):
                had_nodes_s = time.time()
            elif time.time() > had_nodes_s + NO_NODES_S:
                raise TransientError("the cluster has no worker nodes; see `ray monitor`")
            if stop_at_s and time.time() > max(stop_at_s, asked_s) + OVERTIME_S:
                raise CrackfleetError("the time is up, and the workers no longer answer")
        if block is end:
            return
        if isinstance(block, BaseException):
            raise block
        yield block


def on_a_worker(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls `function` on a worker and returns its result.

    The call asks for no CPU, since a pool may hold them all until it has returned.
    """
    import ray

    task = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(_call)
    try:
        answer = ray.get(task.remote(storage_variables(), function, arguments))
    except ray.exceptions.RayError as error:
        raise TransientError(f"a worker failed: {last_line(error)}") from error
    if isinstance(answer, CrackfleetError):
        raise answer
    return answer


def _call(variables: dict[str, str], function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    adopt(variables)
    try:
        return function(*arguments)
    except CrackfleetError as error:
        return error


def _configure() -> None:
    import ray.data

    silence("ray.data")
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.max_errored_blocks = -1  # the caller notices what is missing
    context.max_consecutive_actor_init_deaths = 3
    # Ray grows a pool only when items queue inside workers, which they never do here. With its
    # own thresholds, a worker that died or was idle for a moment would not be replaced.
    context.autoscaling_config.actor_pool_util_upscaling_threshold = BUSY_SHARE
    context.autoscaling_config.actor_pool_util_downscaling_threshold = -1
