#!/bin/sh
# A timing command that launches one tiling with `msprof op`. It has not been run on a device, and compares no output.
#
#   sh run.sh sh msprof.sh --kernel-path 'kernels/{op}_{dtype}.o' [--kernel-name NAME] [--device N] [--msprof PROGRAM]
#
# The path is that of the operator's compiled kernel. The kernel's name is by default the file's, without ".o".
# In both, {op}, {dtype}, {tiling_key} and {dtypes} (those of all inputs, joined by _) stand for the problem's own.

set -u
path='' name='' device=0 msprof=msprof

fail() {
    printf 'msprof.sh: %s\n' "$1" >&2
    exit 1
}

filled_in() {
    printf '%s\n' "$1" | sed "s/{op}/$op/g; s/{dtype}/$dtype/g; s/{dtypes}/$dtypes/g; s/{tiling_key}/$key/g"
}

while [ $# -gt 2 ]; do
    case $1 in
        --kernel-path) path=$2 ;;
        --kernel-name) name=$2 ;;
        --device) device=$2 ;;
        --msprof) msprof=$2 ;;
        *) fail "unknown option $1" ;;
    esac
    shift 2
done
[ -n "$path" ] && [ $# = 1 ] || fail "give --kernel-path PATH, and each option's value as a word of its own"
[ -f "$1/msprof.txt" ] || fail "msprof cannot launch a kernel that takes a list of tensors; use your own command"
read -r op dtype key dtypes <"$1/msprof.txt"
path=$(filled_in "$path")
name=$(filled_in "${name:-$(basename -- "$path" .o | tr -c 'A-Za-z0-9_\n' _)}")
case $name in *[!A-Za-z0-9_]*) fail "msprof takes only letters, digits and _ in a kernel's name, not $name" ;; esac
case $device in '' | *[!0-9]*) fail "--device takes a number" ;; esac
[ -f "$path" ] || fail "$path: no such kernel file"
cp -- "$path" "$1/kernel.o" && cd -- "$1" || exit 1

sed 1d msprof.txt | while read -r input bytes; do
    dd if=/dev/null of="$input" bs=1 seek="$bytes" 2>/dev/null || fail "cannot make $input, of $bytes bytes"
done || exit 1
config=$(sed "s/FILL_IN_KERNEL_NAME/$name/; s/\"device_id\": 0/\"device_id\": $device/" msprof.json)
printf '%s\n' "$config" >msprof.json

# The profiler takes a value only after "=". It exits with 0 even when it fails, and then leaves no OpBasicInfo.csv.
"$msprof" op --config=msprof.json >msprof.log 2>&1 && [ -n "$(find . -name 'OpBasicInfo*.csv')" ] ||
    fail "msprof left no time: $(tail -n 5 msprof.log | tr '\n' '|')"
