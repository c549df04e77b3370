"""A Ray Data stage: items go to a pool of workers that load a model once, and answers come back."""

import os
import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from crackfleet.errors import CrackfleetError
from crackfleet.pipelines.cluster import Pool, silence, storage_variables

# Takes the name of its GPU, if it has one, and returns the function that answers an item.
MakeWorker = Callable[[str | None], Callable[[Any], Any]]


class PoolActor:
    def __init__(self, make_worker: MakeWorker, variables: dict[str, str]) -> None:
        import ray

        os.environ.update(variables)
        gpus = ray.get_gpu_ids()
        self._work = make_worker(
            f"{ray.get_runtime_context().get_node_id()}:{gpus[0]}" if gpus else None
        )

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            answer = self._work(pickle.loads(bytes.fromhex(row["item"])))
        except CrackfleetError as error:  # results cannot be written, so going on is pointless
            answer = error
        except Exception as error:  # Ray would drop the item, as if the worker had died
            answer = CrackfleetError(f"internal error: {traceback.format_exception(error)[-2:]}")
        return {"key": row["key"], "answer": pickle.dumps(answer).hex()}


def answers(
    make_worker: MakeWorker, pending: dict[int, Any], pool: Pool, in_flight: int = 2
) -> Iterator[Any]:
    """Takes each item out of `pending` as its answer comes. Those left had their worker die."""
    import ray.data

    _configure()
    workers = min(pool.workers, len(pending))
    stage = ray.data.from_items(_rows(pending), override_num_blocks=len(pending)).map(
        PoolActor,
        fn_constructor_args=(make_worker, storage_variables()),
        compute=ray.data.ActorPoolStrategy(
            min_size=1,
            max_size=workers,
            initial_size=workers,
            max_tasks_in_flight_per_actor=in_flight,
        ),
        num_cpus=1,
        num_gpus=pool.gpus_each,
        # Ray would retry an item forever. This way it replaces the worker and drops the item.
        max_restarts=0,
    )
    try:
        blocks: Iterable[Any] = stage.iter_batches(batch_size=None, prefetch_batches=0)
        for block in blocks:
            for key, packed in zip(block["key"], block["answer"], strict=True):
                answer = pickle.loads(bytes.fromhex(packed))
                if isinstance(answer, CrackfleetError):
                    raise answer
                if pending.pop(int(key), None):
                    yield answer
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise CrackfleetError(f"Ray stopped the workers: {cause}") from error


def on_a_worker(function: Callable[..., Any], *arguments: Any) -> Any:
    """It asks for no CPU, since a pool may hold them all until this has returned."""
    import ray

    task = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(_apply)
    try:
        answer = ray.get(task.remote(storage_variables(), function, arguments))
    except ray.exceptions.RayError as error:
        raise CrackfleetError(f"a worker failed: {str(error).strip().splitlines()[-1]}") from error
    if isinstance(answer, CrackfleetError):
        raise answer
    return answer


def _apply(
    variables: dict[str, str], function: Callable[..., Any], arguments: tuple[Any, ...]
) -> Any:
    os.environ.update(variables)
    try:
        return function(*arguments)
    except CrackfleetError as error:
        return error


def _rows(items: Mapping[int, Any]) -> list[dict[str, Any]]:
    """As text, since NumPy drops the zeros that bytes end in."""
    return [{"key": key, "item": pickle.dumps(item).hex()} for key, item in items.items()]


def _configure() -> None:
    import ray.data

    silence("ray.data")
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.max_errored_blocks = -1  # the caller notices what is missing
    context.max_consecutive_actor_init_deaths = 3
