"""For `ray job submit` and `ray submit`: python jobs/score.py ARCHIVE --out TABLES"""

from crackfleet.cli import main_on_cluster

if __name__ == "__main__":
    main_on_cluster("score")
