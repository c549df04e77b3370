"""For `ray job submit` and `ray submit`: python jobs/train.py fusion SHARDS --out BUNDLE"""

from crackfleet.cli import main_on_cluster

if __name__ == "__main__":
    main_on_cluster("train")
