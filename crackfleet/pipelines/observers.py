"""The Ray Data stage: batches of paths go to a pool of workers, and counts come back."""

import os
import pickle
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from typing import Any

from crackfleet.actions.batches import Report, make_batches
from crackfleet.actions.plan import Job, Task
from crackfleet.bundles import Bundle
from crackfleet.errors import CrackfleetError
from crackfleet.pipelines.cluster import connected, scoring_pool, silence, storage_variables
from crackfleet.records import Status
from crackfleet.tables.folder import Tables
from crackfleet.tables.store import BridgeStore, Note

CRASHED = "its worker died each time it was tried; it may need more memory"


class ObserverActor:
    def __init__(self, job: Job, bundle: Bundle, variables: dict[str, str]) -> None:
        import ray

        from crackfleet.actions.observe import Observer  # the driver never loads a network

        os.environ.update(variables)
        gpus = ray.get_gpu_ids()
        gpu = f"{ray.get_runtime_context().get_node_id()}:{gpus[0]}" if gpus else None
        self._observer = Observer(job, bundle, gpu)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        outcome: Report | CrackfleetError
        try:
            outcome = self._observer(pickle.loads(bytes.fromhex(row["tasks"])))
        except CrackfleetError as error:  # the store cannot be written, so going on is pointless
            outcome = error
        return {"batch": row["batch"], "outcome": pickle.dumps(outcome).hex()}


def ray_engine(job: Job, bundle: Bundle, tasks: Sequence[Task]) -> Generator[Report, None, None]:
    """Files whose worker died are tried again one by one, to find the one at fault."""
    with connected(job.settings.cluster):
        lost = yield from _round(job, bundle, tasks, singly=False)
        if len(lost) > 1:
            lost = yield from _round(job, bundle, lost, singly=True)
        # Ray may hand the next file to a worker that has just died, so a file gets the blame
        # only once it has had a worker to itself.
        for task in lost:
            if (yield from _round(job, bundle, [task], singly=True)):
                note = Note(job.attempt(task.source, Status.FAILED, CRASHED))
                BridgeStore(Tables(job.tables), task.bridge_id).append([note])
                yield Report(Counter([task.bridge_id]))


def _round(
    job: Job, bundle: Bundle, tasks: Sequence[Task], singly: bool
) -> Generator[Report, None, list[Task]]:
    """Returns the tasks that did not come back."""
    import ray.data

    _configure()
    pool = scoring_pool(job.settings.cluster, ray.cluster_resources(), len(tasks))
    batches = dict(
        enumerate([[task] for task in tasks] if singly else make_batches(tasks, pool.workers))
    )
    rows = [
        {"batch": index, "tasks": pickle.dumps(batch).hex()} for index, batch in batches.items()
    ]
    workers = min(pool.workers, len(rows))
    reports = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        ObserverActor,
        fn_constructor_args=(job, bundle, storage_variables()),
        compute=ray.data.ActorPoolStrategy(
            min_size=1,
            max_size=workers,
            initial_size=workers,
            max_tasks_in_flight_per_actor=1 if singly else 2,
        ),
        num_cpus=1,
        num_gpus=pool.gpus_each,
        # Ray would retry a batch forever. This way it replaces the worker and drops the batch.
        max_restarts=0,
    )
    try:
        blocks: Iterable[Any] = reports.iter_batches(batch_size=None, prefetch_batches=0)
        for block in blocks:
            for index, packed in zip(block["batch"], block["outcome"], strict=True):
                outcome = pickle.loads(bytes.fromhex(packed))
                if isinstance(outcome, CrackfleetError):
                    raise outcome
                if batches.pop(int(index), None):
                    yield outcome
    except ray.exceptions.RayError as error:
        raise CrackfleetError(
            f"Ray stopped the workers: {str(error).strip().splitlines()[-1]}"
        ) from error
    return [task for batch in batches.values() for task in batch]


def _configure() -> None:
    import ray.data

    silence("ray.data")
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.max_errored_blocks = -1  # `_round` notices what is missing
    context.max_consecutive_actor_init_deaths = 3
