#!/bin/sh
# Time the tilings of a tiletune kit on this host's chip. It needs a POSIX shell and its standard utilities.
#
#   sh run.sh [--repeats N] [--timeout SECONDS] COMMAND [ARGUMENT...]
#
# Each run gives COMMAND a new folder that holds tiling.bin and case.json. COMMAND launches that tiling, fails if the
# output is wrong, and prints the kernel's microseconds as its last line or leaves an OpBasicInfo.csv in the folder.
#
# The most valuable problems come first. Stop at any time, and run again to go on. To measure a problem afresh, delete
# its file in results/. Then carry this folder back and run `tiletune collect` on it.

set -u
kit=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 2
repeats=5 timeout=120 child='' timer=''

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
[ "$(cd "$kit" && awk '{ print $3 }' checksums | xargs cksum)" = "$(cat "$kit/checksums")" ] ||
    refuse "the kit is incomplete or was altered; copy or export it again"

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
    tail -c 65536 "$1" | LC_ALL=C tr -d '\000' | LC_ALL=C tr '\r' '\n' |
        LC_ALL=C awk 'NF { $1 = $1; last = $0 } END { print substr(last, 1, 200) }'
}

# Print the argument if it is a time in microseconds.
microseconds() {
    printf '%s\n' "$1" | LC_ALL=C awk '{ sub(/ *(u|\302\265|\316\274)s$/, "") }
        /^([0-9]+\.?[0-9]*([eE][-+]?[0-9]+)?|\.[0-9]+)$/ && $0 + 0 >= 0.001 && $0 + 0 <= 1e9'
}

# Print the median duration in the profile nearest to the top of the run's folder. It must hold one kernel.
profiled() {
    profile=$(find "$work/case" -name 'OpBasicInfo*.csv' | awk -F/ '
        !depth || NF < depth { depth = NF; count = 0 }
        NF == depth { count++; path = $0 }
        END { if (count == 1) print path }')
    [ -z "$profile" ] || LC_ALL=C awk -F, '
        { sub(/\r$/, ""); while (match($0, /"[^"]*"/)) {
            cell = substr($0, RSTART + 1, RLENGTH - 2); gsub(/,/, " ", cell)
            $0 = substr($0, 1, RSTART - 1) cell substr($0, RSTART + RLENGTH) } }
        time && NF >= time { if (!seen[$name]++) kernels++; us[++rows] = $time + 0 }
        !time { for (i = 1; i <= NF; i++) {
            if (tolower($i) ~ /task *duration *\(us\)/) time = i
            if (tolower($i) ~ /op *name/) name = i } }
        END { if (name && kernels == 1) for (i = 1; i <= rows; i++) printf "%.6f\n", us[i] }' "$profile" |
        LC_ALL=C sort -n | LC_ALL=C awk '{ us[NR] = $1 }
            END { if (us[1] > 0) printf "%.6f\n", (us[int((NR + 1) / 2)] + us[int(NR / 2) + 1]) / 2 }'
}

# Run the command once on a copy of the folder $1. Sets `result` to "ok MICROSECONDS" or "failed CAUSE".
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
    said=$(last_line "$work/out")
    if [ -z "$status" ]; then
        result="failed did not finish in $timeout s and was ended"
    elif [ "$status" != 0 ]; then
        complaint=$(last_line "$work/err")
        complaint=${complaint:-$said}
        result="failed exited with status $status${complaint:+: $complaint}"
    else
        took=$(microseconds "$said")
        [ -n "$took" ] || took=$(microseconds "$(profiled)")
        result="ok $took"
        [ -n "$took" ] || result="failed printed no time as its last line, and left no usable OpBasicInfo.csv"
    fi
}

# Append a line to the problem's results, behind a checksum of the kit, the problem, the earlier lines and itself.
note() {
    line="$(date -u +%Y-%m-%dT%H:%M:%SZ) $1"
    sum=$({ printf '%s\n' "$seal" "$name" && cat "$log" && printf '%s\n' "$line"; } | cksum)
    printf '%s %s\n' "${sum%%[!0-9]*}" "$line" >>"$log" || refuse "cannot write to $log"
}

# Print the problem's next run as "STAGE TILING", or nothing once it is done. Tiling 0 is the vendor's.
# Stage 0 times every tiling in rounds. Stage N then times their leader, N, and the vendor's in alternating pairs.
next_run() {
    LC_ALL=C awk -v count="$count" -v must_win="$must_win" '
        $3 == "start" { repeats = $4 }
        $5 == "ok" { us[$3, $4, ++runs[$3, $4]] = $6 + 0 }
        $5 == "failed" && $4 != 0 { failed[$4] = 1 }
        function median(tiling,    i, j, sorted) {
            for (i = 1; i <= repeats; i++) {
                for (j = i; j > 1 && sorted[j - 1] > us[0, tiling, i]; j--) sorted[j] = sorted[j - 1]
                sorted[j] = us[0, tiling, i]
            }
            return (sorted[int((repeats + 1) / 2)] + sorted[int(repeats / 2) + 1]) / 2
        }
        function sweeps(leader, pairs,    i, j) {
            for (i = 1; i <= pairs; i++) for (j = 1; j <= pairs; j++) if (us[leader, leader, i] >= us[leader, 0, j]) return 0
            return 1
        }
        END {
            for (round = 0; round < repeats; round++) for (i = 0; i < count; i++) {
                tiling = (round + (round % 2 ? count - i : i)) % count
                if (!(tiling in failed) && runs[0, tiling] <= round) { print 0, tiling; exit }
            }
            for (tiling = 1; tiling < count; tiling++)
                if (!(tiling in failed) && (!leader || median(tiling) < median(leader))) leader = tiling
            if (!leader || (must_win && median(leader) >= median(0))) exit
            pairs = repeats > 5 ? repeats : 5
            for (pair = 0; pair < 2 * pairs; pair++) {
                if (pair == pairs && (!must_win || sweeps(leader, pairs))) exit
                for (i = 0; i < 2; i++) {
                    tiling = (pair + i) % 2 ? leader : 0
                    if (runs[leader, tiling] <= pair) { print leader, tiling; exit }
                }
            }
        }' "$log"
}

seal=$(cksum <"$kit/checksums") total=$(awk 'END { print NR }' "$kit/problems") number=0 unfinished=0
seal=${seal%%[!0-9]*}
while read -r name count must_win <&3; do
    number=$((number + 1)) log=$kit/results/$name.log lives=1
    if ! grep -q ' ok [0-9.]' "$log" 2>/dev/null; then
        : >"$log"
        note "start $repeats $(printf '%s' "$cann" | tr -d '\r\n')"
    fi
    echo "[$number/$total] $name" >&2
    while turn=$(next_run) && [ -n "$turn" ]; do
        tiling=${turn#* }
        run_once "$kit/$name/$tiling" "$@" 3<&-
        note "$turn $result"
        case $tiling:$result in
            0:ok*) lives=2 ;; # from now on one failure is forgiven: another tiling may have upset the device
            0:*)
                lives=$((lives - 1))
                printf "  the vendor's tiling: the command %s\n" "${result#failed }" >&2
                [ $lives -gt 0 ] || { unfinished=$((unfinished + 1)) && break; }
                ;;
            *:failed*) printf '  dropped tiling %s: the command %s\n' "$tiling" "${result#failed }" >&2 ;;
        esac
    done
done 3<"$kit/problems"

echo "$((total - unfinished)) of $total problems are measured. Carry $kit back, and run: tiletune collect FOLDER" >&2
[ $unfinished = 0 ]
