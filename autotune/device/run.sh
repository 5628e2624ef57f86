#!/bin/sh
# Time the tilings of a tiletune kit on this host's chip. It needs a POSIX shell and its standard utilities.
#
#   sh run.sh [--repeats N] [--timeout SECONDS] COMMAND [ARGUMENT...]
#
# COMMAND is `sh msprof.sh ...`, or your own. Each run gives it a new folder that holds tiling.bin and case.json. It
# launches that tiling, and prints the kernel's microseconds as its last line or leaves an OpBasicInfo.csv there.
#
# The largest savings come first. Stop at any time, and run again to go on. To measure a problem afresh, delete its
# file in results/. Then carry this folder back and run `tiletune collect` on it, which judges the times.

set -u
kit=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 2
repeats=5 least_pairs=8 timeout=120 child='' timer=''

refuse() {
    printf 'run.sh: %s\n' "$1" >&2
    exit 2
}

while [ $# -gt 1 ]; do
    case $1 in
        --repeats) repeats=$2 ;;
        --timeout) timeout=$2 ;;
        *) break ;;
    esac
    case $2 in '' | 0* | *[!0-9]*) refuse "$1 takes a whole number above 0" ;; esac
    shift 2
done
case ${1:--} in -*) refuse "usage: sh run.sh [--repeats N] [--timeout SECONDS] COMMAND [ARGUMENT...]" ;; esac
command -v "$1" >/dev/null || refuse "$1: no such program. Give the command as separate words, without quotes"
[ -s "$kit/checksums" ] || refuse "the kit is incomplete; copy or export it again"

mkdir -p "$kit/results" && [ -w "$kit/results" ] || refuse "cannot write to $kit/results"
lock=$kit/results/running
if [ -s "$lock" ] && read -r host pid <"$lock" && [ "$host" = "$(uname -n)" ] && kill -0 "$pid" 2>/dev/null; then
    refuse "process $pid is running this kit. If it is not, delete $lock"
fi
work=${TMPDIR:-/tmp}/tiletune-kit-$$-$(date +%H%M%S)
mkdir -m 700 "$work" || exit 2
echo "$(uname -n) $$" >"$lock"
trap 'end_run; rm -rf "$work" "$lock"' EXIT
trap 'echo "stopped; run the same command to go on" >&2; exit 130' HUP INT TERM

cann=${TILETUNE_CANN:-$(sed -n 's/^Version=//p' "${ASCEND_OPP_PATH:-}/version.info" 2>/dev/null | head -n 1)}
setsid=$(command -v setsid) # not in POSIX; without it, only processes that still have their parent can be ended

# End whatever is left of a run. SIGTERM comes two seconds before SIGKILL, for a profiler to release the device.
end_run() {
    [ -z "$timer" ] || kill -KILL "$timer" 2>/dev/null
    if [ -n "$child" ]; then
        if [ -f "$work/status" ]; then wait "$child"; fi
        targets=-$child
        [ -f "$work/status" ] || targets="$targets $(ps -A -o pid= -o ppid= | awk -v root="$child" '
            { parent[$1] = $2 }
            END { for (pid in parent) for (up = pid; up > 1; up = parent[up]) if (up == root) print pid }') $child"
        reached=''
        for target in $targets; do kill -s TERM -- "$target" && reached=yes; done
        if [ -n "$reached" ]; then
            sleep 2
            for target in $targets; do kill -s KILL -- "$target"; done
        fi
    fi 2>/dev/null
    child='' timer=''
}

last_line() {
    tail -c 65536 "$1" | LC_ALL=C tr '\000\r' ' \n' |
        LC_ALL=C awk 'NF { $1 = $1; last = $0 } END { print substr(last, 1, 200) }'
}

# Print the one profile that is nearest to the top of the run's folder, with a tab before each of its lines.
profile() {
    find "$work/case" -name 'OpBasicInfo*.csv' | LC_ALL=C awk -F/ '
        !depth || NF < depth { depth = NF; count = 0 }
        NF == depth { count++; path = $0 }
        END { while (count == 1 && (getline line <path) > 0) { gsub(/[\t\r]/, "", line); printf "\t%s", line } }'
}

# Run the command once on a copy of the folder $1. Sets `result` to "failed CAUSE", or to "ok" or "compared" and
# what the command reported.
run_once() {
    rm -rf "$work/case" "$work/status"
    cp -R "$1" "$work/case" && chmod -R u+w "$work/case" || exit 2
    shift
    sleep "$timeout" &
    timer=$!
    # The run ends the timer when it is done, so that one `wait` serves for both.
    ${setsid:+"$setsid"} sh -c 'work=$1 timer=$2; shift 2; "$@" "$work/case" >"$work/out" 2>"$work/err"
        echo $? >"$work/status"; kill -KILL "$timer"' sh "$work" "$timer" "$@" </dev/null >/dev/null 2>&1 &
    child=$!
    wait "$timer" 2>/dev/null
    timer='' status=$(cat "$work/status" 2>/dev/null)
    end_run
    echo probe >"$work/case/.probe" || refuse "the disk of $work is full" # which is not the tiling's fault
    said=$(last_line "$work/out") profiled=$(profile)
    case $status:$said$profiled in
        0:[0-9.]* | 0:*"	"*) if [ -e "$work/case/compared" ]; then result=compared; else result=ok; fi
            result="$result $said$profiled" ;;
        0:*) result="failed printed no time as its last line, and left no single OpBasicInfo.csv" ;;
        :*) result="failed did not finish in $timeout s and was ended" ;;
        *) complaint=$(last_line "$work/err") && result="failed exited with status $status: ${complaint:-$said}" ;;
    esac
}

# Append a line to the problem's results, behind a checksum of the kit, the problem and the line.
note() {
    line=$(printf '%s %s\n' "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "$1" | LC_ALL=C sed 's/[[:space:]]*$//')
    sum=$(printf '%s %s %s' "${seal%%[!0-9]*}" "$name" "$line" | cksum)
    printf '%s %s\n' "${sum%%[!0-9]*}" "$line" >>"$log" || refuse "cannot write to $log"
}

# Keep the results that a run can go on from: not a line that a full disk tore, nor a failure of the vendor's tiling.
open_log() {
    touch "$log" && tr -d '\r' <"$log" |
        LC_ALL=C awk -v whole="$(wc -l <"$log")" 'NR <= whole + 0 && NF && !($4 == "0" && $5 == "failed")' >"$log.new" &&
        mv "$log.new" "$log" || refuse "cannot write to $log"
    if [ "$(wc -l <"$log")" -lt 2 ]; then
        : >"$log"
        note "start $repeats $(printf '%s' "$cann" | tr -d '\r\n')"
    fi
}

# Print the runs that are still to do, as NUMBER:TILING. The file `rounds` has the order of the tilings in each round.
pending_runs() {
    LC_ALL=C awk -v least="$least_pairs" '
        NR == FNR { order[listed++] = $0; next }
        $3 == "start" { rounds = $4 + ($4 > least ? $4 : least) }
        { logged[$3] }
        END { for (round = 0; round < rounds; round++) for (i = 1; i <= split(order[round % listed], tilings); i++)
            if (!(++number in logged)) print number ":" tilings[i] }' "$kit/$name/rounds" "$log"
}

measure_problem() {
    listed=$(grep " $name/" "$kit/checksums")
    if [ "$(cd "$kit" && echo "$listed" | cut -d ' ' -f 3 | xargs cksum)" != "$listed" ]; then
        echo "  skipped: a file of this problem is missing or was altered; copy it again" >&2
        return 1
    fi
    open_log
    dropped=$(LC_ALL=C awk '$5 == "failed" { printf " %s ", $4 }' "$log") has_run=''
    for run in $(pending_runs); do
        tiling=${run#*:} # 0 is the vendor's
        case $dropped in *" $tiling "*) continue ;; esac
        run_once "$kit/$name/$tiling" "$@"
        # Another tiling's crash may have upset the device, so the vendor's gets a second try.
        case $has_run:$tiling:$result in yes:0:failed*) run_once "$kit/$name/0" "$@" ;; esac
        note "${run%:*} $tiling $result"
        case $tiling:$result in
            0:failed*) printf "  the vendor's tiling: the command %s\n" "${result#failed }" >&2 && return 1 ;;
            *:failed*) printf '  dropped tiling %s: the command %s\n' "$tiling" "${result#failed }" >&2
                dropped="$dropped $tiling " ;;
        esac
        has_run=yes
    done
}

seal=$(cksum <"$kit/checksums") total=$(grep -c '/rounds$' "$kit/checksums") begun=0 measured=0
for name in $(sed -n 's|^[0-9]* [0-9]* \(.*\)/rounds$|\1|p' "$kit/checksums"); do
    begun=$((begun + 1)) log=$kit/results/$name.log
    echo "[$begun/$total] $name" >&2
    if measure_problem "$@"; then measured=$((measured + 1)); fi
done
echo "$measured of $total problems are measured. Carry $kit back, and run: tiletune collect FOLDER" >&2
[ "$measured" = "$total" ]
