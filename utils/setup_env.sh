#!/usr/bin/env bash
# Usage: utils/setup_env.sh [EXTRA]
# Installs the package, and one of its extras, in the checkout's .venv, unless that is done.
# It leaves alone an environment that you manage: $SPKPROFILE_PYTHON, or one with the package in it.
set -euo pipefail
if [[ ${1:-} == -* ]]; then
  sed -n '2,4s/^# //p' "$0"
  exit
fi
root=$(dirname "$(dirname "$(readlink -f "$0")")")
venv=$root/.venv
stamp=$venv/installed${1:+-$1}

[[ -z ${SPKPROFILE_PYTHON:-} && -f $root/setup.py ]] || exit 0
if cmp -s "$root/setup.py" "$stamp"; then exit 0; fi
if [[ ! -d $venv ]] && python3 -I -c 'import spkprofile.models.training' 2>/dev/null; then exit 0; fi

echo "Installing spkprofile${1:+[$1]} in $venv. The first time, torch takes some minutes."
if [[ ! -x $venv/bin/pip ]]; then
  cd "$root" # where pyenv reads .python-version
  python=python$(<.python-version)
  if ! "$python" -m venv "$venv"; then
    echo "spkprofile needs $python, the newest that ONNX Runtime is built for. Install it." >&2
    exit 1
  fi
fi
"$venv/bin/python3" -m pip install --quiet --editable "$root${1:+[$1]}"
"$venv/bin/python3" -m compileall -q "$root/spkprofile"  # as pip does for what it copies
cp "$root/setup.py" "$stamp"
cp "$root/setup.py" "$venv/installed"
