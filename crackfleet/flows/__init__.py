"""Schedules and alerts. The only importer of Prefect."""
