#!/bin/bash
# sizing.sh DAGFIT [WIDTH]
# Reads and sizes DAGMan files of 100,000 and 1,000,000 nodes, beside condor_dag_checker merely
# parsing the smaller one. Each node has a runtime hint and three parents on the level above.
set -euo pipefail
dagfit=$(realpath "$1")
width=${2:-1000}
checker=${DAGFIT_TESTBED:-/var/cache/dagfit-testbed}/condor-sid/usr/bin/condor_dag_checker
rounds=7
export CONDOR_CONFIG=/dev/null SLURM_CONF=/dev/null
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# shellcheck disable=SC2016 # $(seconds) is HTCondor's macro
printf 'executable = /bin/true\n+DagfitRuntime = $(seconds)\nqueue\n' >task.sub

generate() {
    awk -v nodes="$1" -v width="$width" 'BEGIN {
        srand(2007)
        for (n = 0; n < nodes; n++)
            printf "JOB n%d task.sub\nVARS n%d seconds=\"%d\"\n", n, n, 10 + rand() * rand() * 3600
        for (n = width; n < nodes; n++) {
            above = (int(n / width) - 1) * width
            third = int(width / 3)
            printf "PARENT"
            for (p = 0; p < 3; p++) printf " n%d", above + p * third + int(rand() * third)
            printf " CHILD n%d\n", n
        }
    }' >"$1.dag"
}

# Appends the command's processor seconds and its peak kibibytes to the file NAME.
measure() {
    local name=$1 TIMEFORMAT='%3U %3S' seconds
    shift
    seconds=$({ time /usr/bin/time -o peak -f %M "$@" >"$name.out"; } 2>&1)
    awk -v peak="$(cat peak)" '{ print $1 + $2, peak }' <<<"$seconds" >>"$name"
}

median() { sort -n "$1" | sed -n "$(((rounds + 1) / 2))p"; }

compare() {
    awk -v what="$1" '{
        printf "%s: %.3f s, %.0f MB against %.3f s, %.0f MB: %.2fx the time, %.2fx the memory\n",
            what, $1, $2 / 1024, $3, $4 / 1024, $1 / $3, $2 / $4
    }' <<<"$(median "$2") $(median "$3")"
}

generate 100000
generate 1000000
for ((round = 0; round < rounds; round++)); do
    measure checker "$checker" 100000.dag
    measure small "$dagfit" plan --json 100000.dag
    measure large "$dagfit" plan --json 1000000.dag
done
grep -h '"reason"' small.out large.out
for answer in small.out large.out; do
    grep -q '"runtime_source": "hints"' $answer || { echo "sizing.sh: nothing was sized" >&2; exit 1; }
done
compare "100,000 nodes beside condor_dag_checker" small checker
compare "1,000,000 nodes beside 100,000" large small
