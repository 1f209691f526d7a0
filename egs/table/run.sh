#!/usr/bin/env bash
# Your own recordings: a folder of audio and a label sheet. See docs/corpora.md.
# shellcheck disable=SC2034  # the stage list reads these

prepare=(local/prepare_table.py)
prepare_options=(labels:path columns segment-seconds channel match-by unknown accept)
prepare_options+=({height,age,weight,shoulder,waist}-unit)
targets=""  # every known target that has labels

# shellcheck source=egs/timit/run.sh
. "$(dirname "${BASH_SOURCE[0]}")/../timit/run.sh"
