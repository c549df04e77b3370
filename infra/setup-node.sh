#!/usr/bin/env bash
# Installs crackfleet on a node, from the wheel that `ray up` has copied beside this script.
# The node needs Python 3.11 or later with venv, and rsync.
set -euo pipefail
cd ~/crackfleet

[ -x venv/bin/pip ] || "$(command -v python3.11 || command -v python3)" -m venv venv
wheel=$(ls -t dist/crackfleet-*.whl | head -n 1)
venv/bin/pip install --quiet --constraint constraints.txt "$wheel${1:+[$1]}"
venv/bin/pip install --quiet --force-reinstall --no-deps "$wheel" # a new build may keep its version

# `ray up`, `ray submit` and `ray down` each run their commands in a shell that reads .bashrc.
cat > environment <<'END'
export PATH=~/crackfleet/venv/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export MALLOC_ARENA_MAX=1 MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=1073741824 # faster workers
if [ -f ~/crackfleet/node.env ]; then set -a; . ~/crackfleet/node.env; set +a; fi
END
grep -qs crackfleet/environment ~/.bashrc || echo '. ~/crackfleet/environment' >> ~/.bashrc
