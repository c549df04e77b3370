"""This package schedules the nightly run and sends alerts. No other package imports Prefect."""
