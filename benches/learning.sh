#!/bin/bash
# learning.sh DAGFIT
# Learns HTCondor histories of 100,000 and 1,000,000 jobs, in DAGs of 1,000 nodes, and one job log
# of 1,000,000 tasks. Prints the processor time and the peak memory, and for a second pass too.
set -euo pipefail
dagfit=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

history() {
    awk -v jobs="$1" -v owner="$(id -un)" 'BEGIN {
        srand(2007)
        for (n = 0; n < jobs; n++) {
            run = int(n / 1000)
            printf "ClusterId = %d\nProcId = 0\nJobStatus = 4\nOwner = \"%s\"\n", n, owner
            printf "Cmd = \"/home/u/step.sh\"\nDAGManJobId = %d\n", run
            printf "DAGManNodesLog = \"/home/u/%d.dag.nodes.log\"\n", run % 20
            printf "DAGNodeName = \"%s_%d\"\n", n % 10 ? "fit" : "merge", n % 1000
            printf "ActivationExecutionDuration = %d\n", 10 + rand() * rand() * 3600
            printf "CompletionDate = %d\nMachineAttrMips0 = 4000\n***\n", 1700000000 + n
        }
    }'
}

joblog() {
    printf 'Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n'
    awk -v tasks="$1" 'BEGIN {
        srand(2007)
        for (n = 1; n <= tasks; n++)
            printf "%d\t:\t%d\t%.3f\t0\t0\t0\t0\tfit %d\n", n, 1700000000 + n, rand() * 60, n
    }'
}

measure() {
    "$@" >log
    for pass in first second; do
        /usr/bin/time -o used -f '%U %S %M' "$dagfit" learn --history learned log >/dev/null
        awk -v what="$*, $pass pass" '{ printf "%s: %.1f s, %.0f MB\n", what, $1 + $2, $3 / 1024 }' used
    done
    du -sh --apparent-size learned/store learned/users
    rm -r learned
}

measure history 100000
measure history 1000000
measure joblog 1000000
