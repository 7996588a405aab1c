#!/bin/bash
# install.sh BUILT PREFIX [DESTDIR]: copies a build into place. Nothing is switched on.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: install.sh BUILT PREFIX [DESTDIR]" >&2; exit 2; }
built=$(realpath "$1") prefix=$(realpath -ms "$2")
root=${3:+$(realpath -m "$3")}$prefix
cd "$(dirname "$0")/.."
umask 022

# place MODE SOURCE TARGET. A daemon dies if a library that it has mapped is overwritten, so every
# file is renamed into place.
place() {
    install -D -m "$1" "$2" "$root/$3.new"
    mv -f "$root/$3.new" "$root/$3"
}

place 755 "$built/dagfit" bin/dagfit
place 644 "$built/libdagfit.so" lib/libdagfit.so
place 644 include/dagfit.h include/dagfit.h
place 644 "$built/libdagfit_condor.so" lib/dagfit/libdagfit_condor.so
place 644 "$built/libjob_submit_dagfit.so" lib/dagfit/job_submit_dagfit.so
place 644 "$built/libspank_dagfit.so" lib/dagfit/spank_dagfit.so
place 644 slurm-plugin/dagfit.lua lib/dagfit/dagfit.lua
place 644 packaging/dagfit.toml share/dagfit/dagfit.toml
for page in README.md CHANGELOG.md docs/*.md docs/*/*.md; do
    place 644 "$page" "share/doc/dagfit/$page"
done
for unit in packaging/systemd/*; do place 644 "$unit" "lib/systemd/system/${unit##*/}"; done
"$built/dagfit" manuals "$root/share"

mkdir -p "$root/lib/pkgconfig"
cat >"$root/lib/pkgconfig/dagfit.pc" <<PC
prefix=$prefix

Name: dagfit
Description: Predicts how many machines a workflow should ask for
Version: $("$built/dagfit" --version | cut -d' ' -f2)
Cflags: -I\${prefix}/include
Libs: -L\${prefix}/lib -ldagfit
PC
