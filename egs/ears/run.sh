#!/usr/bin/env bash
# EARS: heights, ages and weights of 107 speakers, each given as a range.
# shellcheck disable=SC2034  # the stage list reads these

prepare=(local/prepare_ears.py)
prepare_options=(labels:path styles)
targets="height age weight"

# shellcheck source=egs/timit/run.sh
. "$(dirname "${BASH_SOURCE[0]}")/../timit/run.sh"
