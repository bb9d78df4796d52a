# Usage: sh hook.sh NODE SCRIPT hook HOST NAME --hold|--wait TIME
# Hands one event to the home's resident guard. Where there can be none, the words that follow are run as they stand.
# Programs are named in full, because an agent may be able to write to a folder of the PATH.
unset event hold deadline mounts reply seconds status
case $#:${7-} in
  7:*[!0-9]*? | 7:0?* | 7:[!0-9]*) ;;
  7:0) hold=0 ;;
  7:*s) hold=${7%s} ;;
  7:*m) hold=$((${7%m} * 60)) ;;
esac
deadline=${MANDATE_LIMIT_HOOK_MS-DEFAULT_HOOK_MS}
case $deadline in '' | 0* | *[!0-9]*) hold= ;; esac
case ${MANDATE_HOME-} in /*) ;; *) hold= ;; esac
[ "${hold-}" ] && [ "${MANDATE_RESIDENT-}" != off ] && [ -x /usr/bin/curl ] && [ -x /bin/cat ] || exec "$@"

# A container that shares the home sees another disk. The first mount's number tells them apart.
mounts=
[ -r /proc/self/mountinfo ] && read -r mounts </proc/self/mountinfo
event=$(/bin/cat) || exit 2

block() {
  printf '%s\n' "Proof of Mandate blocked this, because its resident guard $1. Try again." >&2
  exit 2
}

# Ends the hook with the answer. It returns only if nothing was judged: 1 where no guard serves, and 0 where none can.
ask() {
  reply=$(
    { printf '%s\0' "$PWD" "$mounts" "$@" && /usr/bin/env -0 && printf '\0%s' "$event"; } 2>/dev/null | {
      # From inside the folder, no path is too long for a socket, and nobody can swap the folder after the check.
      cd "$MANDATE_HOME/resident" 2>/dev/null && [ -O . ] && [ -O socket ] || exit 7
      # The first request saves a number here, which shows that the caller may write to the home. The second is the event.
      exec /usr/bin/curl -q -s --fail-early \
        --unix-socket socket --noproxy '*' -m $((deadline / 4000 + 1)) -o $$ -w '%{http_code} ' http://localhost/$$ --next \
        --unix-socket socket --noproxy '*' -m $((hold + deadline / 800 + 1)) -H expect: --data-binary @- \
        -w ' %{http_code} %{time_total}' http://localhost/
    }
  )
  status=$?
  # In the place of one that is stuck, the next event starts another.
  [ $status = 28 ] && /bin/rm -f "$MANDATE_HOME/resident/socket"
  case $status:$reply in
    0:'200 '*) reply=${reply#200 } ;;
    28:'200 '?*) block 'did not answer in time' ;;
    # To judge the call anew could take until the host gives up, and runs the tool.
    *:'200 '?*) block 'ended before it answered' ;;
    7:* | 5[256]:*) return 1 ;;
    [0-9]:* | [0-9][0-9]:*) return 0 ;;
    *) block 'could not be asked' ;;
  esac
  seconds=${reply##* } reply=${reply% *}
  case ${reply##* } in
    200) printf %s "${reply% *}" && exit 0 ;;
    403) printf '%s\n' "${reply% *}" >&2 && exit 2 ;;
    409 | 410)
      [ $((${seconds%[.,]*} * 4000)) -lt "$deadline" ] || block 'did not answer in time'
      [ "${reply##* }" = 409 ]
      return
      ;;
  esac
  block 'gave no verdict'
}

ask "$@" || { "$1" "${2%/*}/hook.cjs" start-resident "$mounts" "$1" "$2" </dev/null >/dev/null 2>&1 && ask "$@"; }
printf %s "$event" | "$@"
