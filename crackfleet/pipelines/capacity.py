"""This module works out the resources that a cluster will have.

On a cluster that `ray up` made, that is more than it has right now.
"""

import functools
import json
import logging
import time
from collections import Counter
from pathlib import Path
from typing import Any

FILES_PER_NODE = 2000  # fewer are done sooner than another machine would start
JOINING_S = 300
BOOTSTRAP = "~/ray_bootstrap_config.yaml"  # `ray up` leaves it on the head, as JSON

log = logging.getLogger(__name__)


def capacity(nodes: int) -> dict[str, float]:
    """Returns Ray's resources once the standing nodes have joined, allowing for `nodes` workers.

    The autoscaler starts machines only for work that waits, so pools are sized for those to come.
    """
    import ray

    types = _worker_types()
    _await_nodes(1 + sum(kind.get("min_workers", 0) for kind in types))
    return dict(Counter(ray.cluster_resources()) | promised(types, nodes))


def promised(types: list[dict[str, Any]], nodes: int) -> Counter[str]:
    """Returns the resources of up to `nodes` worker nodes, taken from `types` in order."""
    resources = Counter[str]()
    for kind in types:
        taken = min(nodes, kind.get("max_workers", 0))
        resources.update({name: each * taken for name, each in kind["resources"].items()})
        nodes -= taken
    return resources


def _worker_types() -> list[dict[str, Any]]:
    """Returns the node types that the autoscaler may start as workers, if there is an autoscaler.

    On premises, the head and the workers are of one type.
    """
    import ray

    embedded = ray.get_runtime_context().gcs_address.startswith("127.")
    if embedded or not Path(BOOTSTRAP).expanduser().exists():
        return []
    types = json.loads(Path(BOOTSTRAP).expanduser().read_text())["available_node_types"]
    return [kind for kind in types.values() if kind.get("max_workers")]


@functools.cache  # a machine that is down is waited for once
def _await_nodes(wanted: int) -> None:
    import ray

    deadline = time.monotonic() + JOINING_S
    while (alive := sum(node["Alive"] for node in ray.nodes())) < wanted:
        if time.monotonic() > deadline:
            log.warning("Only %d of %d nodes have joined. Going on with those.", alive, wanted)
            return
        time.sleep(1)
