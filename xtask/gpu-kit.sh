#!/usr/bin/env bash
# The run.sh of the folder that `cargo xtask gpu-kit` writes.
set -uo pipefail

usage() {
    cat >&2 <<'END'
Usage: run.sh [OPTION...] REPORT [STEP...]

Tests and times graph-sampling on this machine's GPU, and writes it all to the file REPORT.

Steps (by default all, in under 15 minutes):
  tests      The CUDA tests
  python     The Python package, with CUDA tensors in and out
  sanitizer  A part of the CUDA tests under each tool of compute-sanitizer
  equal      The GPU gives the CPU's bytes on the benchmark's workloads
  bench      The benchmark, beside the CPU backend and PyTorch

Options:
  --quick          Use a small graph in `equal` and `bench`
  --filter TEXT    Run only the tests whose names contain TEXT
  --python PATH    The Python that has NumPy and PyTorch (default: python3)
  --time-factor N  Give every step N times as long
END
    exit 2
}

declare -A step_seconds=([tests]=140 [python]=200 [sanitizer]=130 [equal]=120 [bench]=300)
quick=() filter="" python=python3 time_factor=1 positional=()
while (($#)); do
    case $1 in
    --quick) quick=(--quick) ;;
    --filter) filter=${2-} && shift || usage ;;
    --python) python=${2-} && shift || usage ;;
    --time-factor) [[ ${2-} =~ ^[1-9][0-9]*$ ]] && time_factor=$2 && shift || usage ;;
    -* | "") usage ;;
    *) positional+=("$1") ;;
    esac
    shift || usage
done
report=${positional[0]-}
# A step's name in the first place means that the report was forgotten.
[[ -n $report && -z ${step_seconds[$report]-} ]] || usage
steps=("${positional[@]:1}")
((${#steps[@]})) || steps=(tests python sanitizer equal bench)
for step in "${steps[@]}"; do [[ -n ${step_seconds[$step]-} ]] || usage; done
: >"$report" || exit

kit=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
tar -xJf "$kit/programs.tar.xz" -C "$scratch" || exit
benches=("$scratch/bin/benches" --cache "$scratch/graphs")
readonly TIMED_OUT=124

# record VERDICT WHAT: adds a line to the summary.
record() { printf '%-8s %s\n' "$1" "$2" | tee -a "$scratch/summary"; }

# within SECONDS COMMAND...
within() {
    local seconds=$(($1 > 0 ? $1 : 1)) start=$SECONDS
    timeout --kill-after=3 "$seconds" "${@:2}" </dev/null
    local status=$?
    # `timeout` gives a different status when it has to kill the command, so go by the time.
    return $((status && SECONDS - start > seconds ? TIMED_OUT : status))
}

# check WHAT COMMAND...: the command must succeed before the step's deadline.
check() {
    local start=$SECONDS
    within $((deadline - SECONDS)) "${@:2}"
    case $? in
    0) record passed "$1 ($((SECONDS - start)) s)" ;;
    "$TIMED_OUT") record FAILED "$1: out of time" ;;
    *) record FAILED "$1" ;;
    esac
}

# choose_tests HARNESS: sets `chosen` to its CUDA tests that pass the filter, and fails if none do.
choose_tests() {
    local list
    list=$("$1" --ignored cuda --list --format=terse) || record FAILED "${1##*/} does not start"
    mapfile -t chosen < <(sed -n 's/: test$//p' <<<"$list" | grep -F -- "$filter")
    ((${#chosen[@]}))
}

step_tests() {
    local harness found=""
    for harness in "$scratch"/tests/* "$scratch"/cli-tests/*; do
        choose_tests "$harness" || continue
        found=yes
        check "tests: ${#chosen[@]} in ${harness##*/}" \
            env "CARGO_BIN_EXE_graph-sampling=$scratch/bin/graph-sampling" \
            "$harness" --ignored --exact "${chosen[@]}"
    done
    [[ $found ]] || record FAILED "tests: no name contains '$filter'"
}

sees_the_gpu() {
    [[ ! -v GRAPH_SAMPLING_EMULATED ]] &&
        within 30 "$python" -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null
}

step_python() {
    if ! "$python" -c 'import numpy, sys; assert sys.version_info >= (3, 11)' 2>/dev/null; then
        record SKIPPED "python: it needs Python 3.11 or newer, with NumPy"
        return
    fi
    sees_the_gpu || record SKIPPED "python: the tensor tests need a PyTorch that sees the GPU"
    local tests
    for tests in "$scratch"/python/test_*.py; do
        check "python: ${tests##*/}" "$python" "$tests" --verbose
    done
}

# sanitize TOOL SECONDS NAME COMMAND...: running out of time is no failure, but finding a fault is.
sanitize() {
    local what="$1: $3" log=$scratch/$1.log status finished
    # Some tests ask for a device or for memory that is not there.
    GRAPH_SAMPLING_REDUCED=1 within "$2" compute-sanitizer --tool "$1" --error-exitcode 9 \
        --report-api-errors no --print-limit 5 "${@:4}" >"$log" 2>&1
    status=$?
    finished=$(grep -cE '\.\.\. ok$|are equal$' "$log")
    if grep -q 'Device not supported' "$log"; then
        record SKIPPED "$what: compute-sanitizer does not support this device"
    elif ((status && status != TIMED_OUT)) || grep -qE '^=+ .* at |FAILED$' "$log"; then
        # A run that timed out prints no verdict, so look for findings, which contain " at ".
        record FAILED "$what"
        grep -v '\.\.\. ok$' "$log" | head -n 80
    elif ((status == 0)); then
        record passed "$what: all $finished"
    elif ((finished)); then
        record partial "$what: $finished finished without a fault in $2 s"
    else
        record SKIPPED "$what: nothing finished in $2 s"
    fi
}

# sanitize_all SHARES NAME COMMAND...: runs all tools at once, for 1/SHARES of the time left.
sanitize_all() {
    local tool seconds=$(((deadline - SECONDS) / $1))
    for tool in memcheck racecheck synccheck initcheck; do
        sanitize "$tool" "$seconds" "${@:2}" >"$scratch/$tool.out" &
    done
    wait
    cat "$scratch"/*.out
}

step_sanitizer() {
    if [[ -v GRAPH_SAMPLING_EMULATED ]]; then
        record SKIPPED "sanitizer: compute-sanitizer cannot run on the stand-in driver"
    elif ! command -v compute-sanitizer; then
        record SKIPPED "sanitizer: compute-sanitizer is not on PATH"
    else
        local harness harnesses=("$scratch"/tests/*)
        local shares=$((${#harnesses[@]} + 1))
        sanitize_all $((shares--)) "the loader" "${benches[@]}" equal --quick --epochs 1
        for harness in "${harnesses[@]}"; do
            choose_tests "$harness" && sanitize_all "$shares" "${#chosen[@]} in ${harness##*/}" \
                "$harness" --test-threads 4 --ignored --exact "${chosen[@]}"
            shares=$((shares - 1))
        done
    fi
}

step_equal() { check "equal${quick:+, on a small graph}" "${benches[@]}" equal "${quick[@]}"; }

step_bench() {
    local rows=()
    if ! sees_the_gpu; then
        record SKIPPED "bench: the baseline needs a python3 whose PyTorch sees the GPU"
        rows=(/cpu /loader /launches)
    fi
    # The rows of whole training steps need PyG too.
    if ((${#rows[@]} == 0)) && "$python" -c 'import torch_geometric' 2>/dev/null; then
        rows=(--package-python "$python")
    fi
    PYTHONPATH=$scratch/python check "bench${quick:+, on a small graph}" "${benches[@]}" --backend cuda \
        --torch-python "$python" "${quick[@]}" "${rows[@]}"
}

main() {
    echo "graph-sampling $(cat "$kit/version"), $(date -u +%FT%TZ), $(nproc) cores"
    if [[ -v GRAPH_SAMPLING_EMULATED ]]; then
        echo "This is the stand-in driver, not a GPU."
    else
        nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv
    fi
    for step in "${steps[@]}"; do
        printf '\n== %s\n' "$step"
        deadline=$((SECONDS + step_seconds[$step] * time_factor))
        "step_$step"
    done
    printf '\n== summary, after %d s\n' "$SECONDS"
    cat "$scratch/summary" && ! grep -q ^FAILED "$scratch/summary"
}

main 2>&1 | tee "$report"
