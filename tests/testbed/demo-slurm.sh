#!/bin/bash
# demo-slurm.sh PREFIX: submits examples/makeflow to a throw-away Slurm, with dagfit off and then on.
set -euo pipefail
[ $# = 1 ] || { echo "usage: demo-slurm.sh PREFIX" >&2; exit 2; }
plugins=$(realpath "$1")/lib/dagfit
here=$(dirname "$(realpath "$0")")

dir=$(mktemp -d /tmp/dagfit-demo-XXXXXX)
trap '"$here/slurm-cluster.sh" stop "$dir"; rm -rf "$dir"' EXIT
chmod 755 "$dir"
mkdir "$dir/plugins" "$dir/audit"
cp "$plugins/job_submit_dagfit.so" "$dir/plugins/"
echo "optional $plugins/spank_dagfit.so" >"$dir/plugstack.conf"

echo "== Slurm: starting 24 nodes on loopback"
EXTRA_CONF=JobSubmitPlugins=dagfit "$here/slurm-cluster.sh" start "$dir" >/dev/null
export SLURM_CONF=$dir/slurm.conf LD_PRELOAD=$dir/loopback.so

# submit MODE: runs the example to its end under that mode.
submit() {
    local mode=$1 job nodes clock
    printf 'mode = "%s"\naudit_dir = "audit"\n' "$mode" >"$dir/dagfit.toml"
    cp -r "$here/../../examples/makeflow" "$dir/$mode"
    cd "$dir/$mode"
    printf '\nWith mode = "%s":\n$ sbatch job.sh\n' "$mode"
    job=$(MANAGER=localhost PORT=$((10000 + RANDOM % 9000)) sbatch --parsable job.sh)
    until [ -z "$(squeue -h -j "$job")" ]; do sleep 0.5; done
    [ -e merged.out ] || { cat "slurm-$job.out" >&2; exit 1; }
    read -r nodes clock < <(squeue -h -t all -j "$job" -o '%D %M')
    local seconds=$((10#${clock%:*} * 60 + 10#${clock#*:}))
    echo "Job $job finished on $nodes nodes in $seconds s: $((nodes * seconds)) node-seconds."
    scontrol show job "$job" | sed -n 's/^ *AdminComment=/Its admin comment: /p'
}

submit off
submit enforce
