# shellcheck shell=bash
# Source this to put the right Python and the spkprofile package on the path.
# The Python is $SPKPROFILE_PYTHON if set, else the checkout's .venv, else python3 as found.

SPKPROFILE_ROOT=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
_bin=$(dirname "${SPKPROFILE_PYTHON:-$SPKPROFILE_ROOT/.venv/bin/python3}")
if [[ -x $_bin/python3 && $PATH != "$_bin":* ]]; then
  export PATH=$_bin:$PATH
fi
if [[ -d $SPKPROFILE_ROOT/spkprofile && :${PYTHONPATH:-}: != *:"$SPKPROFILE_ROOT":* ]]; then
  export PYTHONPATH=$SPKPROFILE_ROOT${PYTHONPATH:+:$PYTHONPATH}
fi
unset _bin
export PYTHONUTF8=1  # tables are UTF-8, even under the LC_ALL=C of a Kaldi recipe
