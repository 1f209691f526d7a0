#!/usr/bin/env bash
# Your own Kaldi data: a data directory, or train/ and test/. See docs/corpora.md.
# shellcheck disable=SC2034  # the stage list reads these

prepare=(local/prepare_kaldi.py)
prepare_options=(labels:path columns unknown accept {height,age,weight,shoulder,waist}-unit)
targets=""  # every known target that has labels

# shellcheck source=egs/timit/run.sh
. "$(dirname "${BASH_SOURCE[0]}")/../timit/run.sh"
