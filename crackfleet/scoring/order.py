"""Orders the files to open, so that a run that stops early has done what matters most."""

import datetime
from collections.abc import Sequence

from crackfleet.archive.layout import inspection_dates
from crackfleet.scoring.job import FileTask, Job
from crackfleet.scoring.plan import BridgePlan


def by_urgency(job: Job, plans: Sequence[BridgePlan], first_run_s: float) -> list[FileTask]:
    """Returns the tasks of all the plans, the most urgent first.

    New uploads come first, then each bridge's latest inspection, then its history from the newest
    back. An upload is new if it came after the first run began, and so is no part of the backfill.
    """
    ranked = []
    for plan in (plan for plan in plans if plan.tasks):
        days = filter(None, map(job.layout.day_of, plan.present))
        firsts = inspection_dates(days, job.settings.inspection_days)
        latest = max(firsts.values(), default=datetime.date.max)
        for task in plan.tasks:
            age = latest - firsts.get(task.source.day or latest, latest)
            is_new = task.earlier is None and task.source.modified_s > first_run_s
            ranked.append(((not is_new, age > datetime.timedelta(), plan.bridge_id, age), task))
    return [task for _, task in sorted(ranked, key=lambda pair: pair[0])]
