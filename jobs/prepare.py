"""For `ray job submit` and `ray submit`: python jobs/prepare.py LABELS.csv --out SHARDS"""

from crackfleet.cli import main_on_cluster

if __name__ == "__main__":
    main_on_cluster("prepare")
