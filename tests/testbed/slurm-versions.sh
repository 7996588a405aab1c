#!/bin/bash
# slurm-versions.sh [SUITE...]: runs the live Slurm tests on the Slurm of other Debian suites.
#
# The default is trixie (24.11) and sid (26.05). Needs root. A version that cannot be obtained is
# reported as skipped. The exit status is 1 if any version failed.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
cd "$here/../.."
export DAGFIT_TESTBED=${DAGFIT_TESTBED:-/var/cache/dagfit-testbed}
built=$(realpath -m "${CARGO_TARGET_DIR:-target}")/debug
[ $# -gt 0 ] || set -- trixie sid

build() { cargo build --quiet --locked --workspace; }

work=$(mktemp -d)
# The plugins in the build folder must end up fit for the installed Slurm again.
trap 'rm -rf "$work"; build' EXIT
build
cp "$built/libjob_submit_dagfit.so" "$work/for-installed.so"
tests=$(cargo test --locked --workspace --test live_slurm --no-run 2>&1 | sed -n 's/.*Executable.*(\(.*\))$/\1/p')

# passes SUITE: with both plugins built for it; then the Lua route, with a file that was not.
passes() {
    local run=(env "DAGFIT_SLURM_PLUGINS=$work" "$here/slurm-root.sh" run "$1" "$tests" --test-threads=8)
    SLURM_INCLUDE=$DAGFIT_TESTBED/slurm-$1/usr/include build &&
        cp "$built"/lib{job_submit,spank}_dagfit.so "$work/" &&
        "${run[@]}" &&
        cp "$work/for-installed.so" "$work/libjob_submit_dagfit.so" &&
        "${run[@]}" lua:: --skip applying_twice
}

results=() status=0
for suite; do
    if ! "$here/slurm-root.sh" get "$suite"; then
        results+=("$suite: skipped, since it could not be obtained")
        continue
    fi
    version=$(SLURM_CONF=/dev/null "$here/slurm-root.sh" run "$suite" slurmctld -V)
    if passes "$suite"; then
        results+=("$suite ($version): passed")
    else
        results+=("$suite ($version): FAILED")
        status=1
    fi
done
printf '%s\n' "${results[@]}"
exit $status
