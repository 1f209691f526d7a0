# shellcheck shell=bash
# Sourced by utils/recipe.sh. Makes each steps/*.py a function, which has one waiting Python fork
# that script (spkprofile/runner/server.py), and shows a line a stage, with its steps' messages.

exec {_stdin}<&0 {_stdout}>&1 {_stderr}>&2
coproc _server {
  exec {_requests}<&0 {_replies}>&1 <&"$_stdin" >&"$_stdout"
  exec python3 -P -m spkprofile.runner.server "$_requests" "$_replies"
}
# shellcheck disable=SC2154  # set by coproc
_server_pid=$_server_PID _server_path=$PATH _heading="" _worked="" _output="" _messages=""

_step() {
  # The waiting Python cannot follow a step into a pipe, a file, the background or a new PATH.
  if ((BASH_SUBSHELL)) || [[ $PATH != "$_server_path" || ! /dev/fd/0 -ef /dev/fd/$_stdin ||
    ! /dev/fd/1 -ef /dev/fd/$_stdout || ! /dev/fd/2 -ef /dev/fd/$_stderr ]]; then
    _worked=1
    command "$@"
    return
  fi
  local reply
  { printf '%s\0' "$PWD" && env -0 && printf '%s\0' "" $# "$@"; } >&"${_server[1]}"
  mapfile -d '' -n 4 -t -u "${_server[0]}" reply
  _worked+=${reply[1]:-} _output+=${reply[2]:-} _messages+=${reply[3]:-}
  [[ $_heading ]] || end_stage
  return "${reply[0]:-1}"
}

while read -r _script; do
  eval "$_script() { _step $_script \"\$@\"; }"
done < <(grep -l '^from spkprofile.cli.step import' steps/*.py | grep -x '[[:alnum:]_./-]*')

# Sets _now, in microseconds. Before bash 5, it moves in whole seconds.
_read_clock() {
  _now=${EPOCHREALTIME:-$SECONDS.000000}
  _now=$((10#${_now/[.,]/}))
}

begin_stage() {
  _read_clock
  _heading=$1 _started=$_now
  echo "$1" >>"$SPKPROFILE_LOG"
  printf '%s ... ' "$1"
}

# Ends the stage's line with $1, or else its time, and shows what its steps said.
end_stage() {
  local outcome="up to date" tenths
  if [[ $_heading ]]; then
    _read_clock
    tenths=$(((_now - _started + 50000) / 100000))
    [[ $_messages != *Skipped:* ]] || outcome=skipped
    [[ ! $_worked ]] || outcome="$((tenths / 10)).$((tenths % 10)) s"
    [[ ! -t 1 ]] || printf '\r\e[K%s ... ' "$_heading" # a progress bar may have covered it
    echo "${1:-$outcome}"
  fi
  printf %s "$_output"
  printf %s "$_messages" >&2
  _heading="" _worked="" _output="" _messages=""
}

_end_run() {
  if (($?)); then end_stage stopped; else end_stage; fi
  kill "$_server_pid" 2>/dev/null || return 0
  # Python misses a signal that comes just before it blocks in a read, but not the end of the pipe.
  local requests=${_server[1]:-}
  [[ ! $requests ]] || exec {requests}>&-
  wait "$_server_pid" || true
}
trap _end_run EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
