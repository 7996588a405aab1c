#!/bin/bash
# Other versions of Slurm, from other Debian suites (trixie: 24.11; sid: 26.05, which will move).
#
#   slurm-root.sh get SUITE              unpacks it in $DAGFIT_TESTBED/slurm-SUITE, unless it is there
#   slurm-root.sh run SUITE COMMAND...   runs COMMAND with that Slurm in place of the installed one
#
# Both need root. The headers are in usr/include of the unpacked folder.
set -euo pipefail

usage() { sed -n '2,7s/^# \?//p' "$0" >&2; exit 2; }
[ $# -ge 2 ] || usage
verb=$1 suite=$2
shift 2
root=${DAGFIT_TESTBED:-/var/cache/dagfit-testbed}/slurm-$suite

get() {
    [ ! -d "$root" ] || return 0
    local apt deb name
    # shellcheck source=tests/testbed/suite.sh
    . "$(dirname "$0")/suite.sh"
    mkdir -p "$(dirname "$root")"
    work=$(mktemp -d "$root.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    use_suite "$suite" "$work"
    "${apt[@]}" install -y --download-only --no-install-recommends \
        slurmctld slurmd slurmdbd slurm-client libslurm-dev
    mkdir -m 755 "$work/root"
    # Of Slurm's dependencies only the libraries are wanted: the programs stay this system's.
    for deb in "$work"/cache/archives/{slurm,lib,zlib}*.deb; do
        case ${deb##*/} in
            libperl* | lib*-perl_* | libpython* | libpam* | lib*-bin_* | lib*-dev_*) [[ $deb == */libslurm-dev_* ]] || continue ;;
        esac
        dpkg-deb --extract "$deb" "$work/root"
    done
    for name in slurmctld slurmd slurmstepd; do
        [ -e "$work/root/usr/sbin/$name" ] || ln -s "$name-wlm" "$work/root/usr/sbin/$name"
    done
    mv "$work/root" "$root"
}

# In a private mount namespace, the suite's files lie over /usr. Its newer libraries also serve
# this system's programs, so the same task runners are tested with every version.
run() {
    # shellcheck disable=SC2016
    exec unshare --mount bash -ec '
        root=$1; shift
        mount -t overlay overlay -o "lowerdir=$root/usr:/usr" /usr
        for plugins in "$root"/usr/lib/*/slurm-wlm; do mount --bind "$plugins" "${plugins#"$root"}"; done
        exec "$@"' - "$root" "$@"
}

case $verb in
    get | run) "$verb" "$@" ;;
    *) usage ;;
esac
