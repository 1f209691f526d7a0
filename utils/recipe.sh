# shellcheck shell=bash
# Sourced by the stage list. Afterwards each option is a variable, the current directory is the
# work directory, and `stage`, `conf` and `list_sets` are defined.
# shellcheck disable=SC2034,SC2154

root=$(cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=path.sh
. "$root/path.sh"
if [[ -z ${SPKPROFILE_OPTIONS:-} ]]; then
  # This starts the recipe again, with the lock held and the options settled.
  exec python3 "$root/utils/parse_options.py" --recipe "$0" --targets "${targets:-}" \
    --needs-corpus "${needs_corpus:-true}" --prepare-options "${prepare_options[*]:-}" -- "$@"
fi
eval "$SPKPROFILE_OPTIONS"
unset SPKPROFILE_OPTIONS
embeddings[0]=${embeddings[0]:-}

"$root/utils/setup_env.sh"
# shellcheck source=path.sh
. ./path.sh
# Jobs raise this for themselves; otherwise --nj alone decides how many cores are busy.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1

# Whether stage $1 is in range. Its steps decide for themselves whether they have work to do.
stage() {
  (($1 <= stop_stage)) || return 1
  export SPKPROFILE_STAGE=$1 SPKPROFILE_MODE=keep
  if [[ -z $first_stage ]]; then
    SPKPROFILE_MODE=auto
  elif (($1 >= first_stage)); then
    SPKPROFILE_MODE=force
  elif [[ $only_scoring ]]; then
    SPKPROFILE_MODE=check
  fi
  echo "Stage $1: $2$([[ $SPKPROFILE_MODE == @(keep|check) ]] && echo " (as it stands)")"
}

# The configuration file named $1: this recipe's own, or else the shared one.
conf() {
  if [[ -f conf/$1.conf ]]; then echo "conf/$1.conf"; else echo "$root/conf/$1.conf"; fi
}

# Sets the array `tests` to the data directories named in these lists, other than data/train.
list_sets() {
  tests=()
  local name
  while read -r name; do
    [[ $name == train ]] || tests+=("data/$name")
  done < <(cat "$@" 2>/dev/null)
}
