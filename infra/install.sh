#!/usr/bin/env bash
# Installs packages at the pinned versions into a virtual environment with the given Python.
# Usage: install.sh VENV PYTHON_VERSION CONSTRAINTS REQUIREMENT...
# An environment of another version is replaced. uv finds that Python, or downloads it.
set -euo pipefail
venv=$1 version=$2 constraints=$3
shift 3

uv=$(command -v uv || echo "$PWD/.uv/bin/uv")
if [ ! -x "$uv" ]; then
  # From the root folder, because pyenv refuses to run where .python-version names a Python it lacks.
  (home=$PWD/.uv; cd /; python3 -m venv --clear "$home"; "$home/bin/pip" install --quiet uv)
fi

case "$("$venv/bin/python" --version 2>/dev/null)." in
  "Python $version".*) ;;
  *) "$uv" venv --quiet --clear --seed --no-project --python "$version" "$venv" ;;
esac

# Without bytecode, a first run takes over twice as long to start.
"$uv" pip install --quiet --python "$venv" --compile-bytecode --constraint "$constraints" "$@"
