# shellcheck shell=bash
# Sourced by the stage list. Afterwards each option is a variable, the current directory is the
# work directory, and `stage`, `wanted`, `conf` and `list_sets` are defined.
# shellcheck disable=SC2034,SC2154

root=$(cd -P "${BASH_SOURCE[0]%/*}/.." && pwd)
# shellcheck source=path.sh
. "$root/path.sh"
if [[ -z ${SPKPROFILE_OPTIONS:-} ]]; then
  # This starts the recipe again, with the lock held and the options settled.
  exec python3 "$root/utils/parse_options.py" --recipe "$0" --targets "${targets:-}" \
    --needs-corpus "${needs_corpus:-true}" --prepare-options "${prepare_options[*]:-}" -- "$@"
fi
eval "$SPKPROFILE_OPTIONS"
unset SPKPROFILE_OPTIONS

"$root/utils/setup_env.sh"
# shellcheck source=path.sh
. ./path.sh
# Jobs raise this for themselves; otherwise --nj alone decides how many cores are busy.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
export OMP_WAIT_POLICY=${OMP_WAIT_POLICY:-PASSIVE} # as each step does, but they are imported first

# Each kind of embedding is a system, named as in NAME=SCP.
vectors=(${encoder:+encoder} "${embeddings[@]%%=*}")
# With no test set, the joint network's only estimates are those out of fold.
[[ ! $cross_validate ]] || joint_folds=True
[[ " ${systems[*]} " != *" dnn_random_start "* ]] || random_start=True
left_out=()
if [[ ${systems[*]}${embeddings[*]} ]]; then
  _names=$("$root/utils/choose_systems.py" "${vectors[@]/#/--vectors=}" \
    ${joint_folds:+--joint-folds} "${systems[@]}")
  read -ra left_out <<<"$_names"
fi

# shellcheck source=utils/steps.sh
. "$root/utils/steps.sh"

# Edited settings are checked now, by the step that the shared file's first line names.
for _shared in "$root"/conf/*.conf; do
  _name=${_shared##*/}
  _conf=conf/.set/$_name
  [[ -f $_conf ]] || _conf=conf/$_name
  if [[ $_conf -nt data/sets ]] && ! cmp -s "$_conf" "conf/.copied/$_name" &&
    [[ $(<"$_shared") =~ ^#\ (steps/[^ ]+)\ --([a-z-]+): ]]; then
    "${BASH_REMATCH[1]}" "--check-${BASH_REMATCH[2]}" "$_conf"
  fi
done

# Whether any of these systems is to be made.
wanted() {
  local name
  for name; do
    [[ " ${left_out[*]} " == *" $name "* ]] || return 0
  done
  return 1
}

# stage N TITLE [SYSTEM...]: whether it is in range, and wanted for one of the systems, if any are
# named. Its steps decide for themselves whether they have work to do.
stage() {
  end_stage
  (($1 <= stop_stage)) && { (($# == 2)) || wanted "${@:3}"; } || return 1
  export SPKPROFILE_STAGE=$1 SPKPROFILE_MODE=keep
  if [[ -z $first_stage ]]; then
    SPKPROFILE_MODE=auto
  elif (($1 >= first_stage)); then
    SPKPROFILE_MODE=force
  elif [[ $only_scoring ]]; then
    SPKPROFILE_MODE=check
  fi
  begin_stage "Stage $1: $2"
}

# The configuration file named $1: with --set applied, or this recipe's own, or the shared one.
conf() {
  local folder
  for folder in conf/.set conf "$root/conf"; do
    [[ ! -f $folder/$1.conf ]] || break
  done
  echo "$folder/$1.conf"
}

# Sets the array `tests` to the data directories named in these lists, other than data/train.
list_sets() {
  tests=()
  local list name
  for list; do
    [[ -f $list ]] || continue
    while read -r name; do
      [[ $name == train ]] || tests+=("data/$name")
    done <"$list"
  done
}
