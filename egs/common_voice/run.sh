#!/usr/bin/env bash
# Common Voice: ages in decades, in one language or many.
# shellcheck disable=SC2034  # the stage list reads these

prepare=(local/prepare_common_voice.py)
prepare_options=(max-clips max-speakers)
targets="age"

# shellcheck source=egs/timit/run.sh
. "$(dirname "${BASH_SOURCE[0]}")/../timit/run.sh"
