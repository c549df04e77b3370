"""The entry point for `ray job submit -- python jobs/score.py ARCHIVE --out TABLES`."""

import sys

from crackfleet.cli import main

if __name__ == "__main__":
    sys.argv[1:1] = ["score", "--address", "auto"]
    main()
