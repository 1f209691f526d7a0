#!/usr/bin/env bash
# VoxCeleb: heights from HeightCeleb's table, and ages from a table of your own.
# shellcheck disable=SC2034  # the stage list reads these

prepare=(local/prepare_voxceleb.py)
prepare_options=(labels:path ages:path max-clips columns unknown accept)
targets=""  # height, and age if there is a table of ages

# shellcheck source=egs/timit/run.sh
. "$(dirname "${BASH_SOURCE[0]}")/../timit/run.sh"
