#!/bin/bash
# build-deb.sh BUILT FOLDER: packs a build as a .deb in FOLDER, and prints its path.
set -euo pipefail
[ $# = 2 ] || { echo "usage: build-deb.sh BUILT FOLDER" >&2; exit 2; }
here=$(dirname "$(realpath "$0")")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
umask 022
chmod 755 "$stage"

"$here/install.sh" "$1" /usr "$stage"
strip --strip-unneeded "$stage/usr/bin/dagfit" "$stage"/usr/lib/{,dagfit/}*.so
gzip -9n "$stage"/usr/share/man/man1/*
install -D -m 644 "$here/../LICENSE" "$stage/usr/share/doc/dagfit/copyright"
install -D -m 644 -t "$stage/etc/default" "$here"/default/*
install -D -m 644 "$here/logrotate" "$stage/etc/logrotate.d/dagfit"
install -d "$stage/etc/dagfit"
install -d -m 1733 "$stage/var/log/dagfit"

# Slurm only finds the plugin here; it loads it once slurm.conf says so.
plugins=$stage/usr/lib/$(cc -print-multiarch)/slurm-wlm
mkdir -p "$plugins"
ln -s ../../dagfit/job_submit_dagfit.so "$plugins/"

version=$("$stage/usr/bin/dagfit" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
IFS=. read -r major minor micro < <(grep -aoE 'built for Slurm [0-9.]{8}' \
    "$stage/usr/lib/dagfit/job_submit_dagfit.so" | sed -n '1s/.* //p')
slurm=$major.$minor.$((10#$micro))
next_slurm=$major.$minor.$((10#$micro + 1))

install -D -m 755 -t "$stage/DEBIAN" "$here/debian/prerm"
(cd "$stage" && find etc -type f -printf '/%p\n' | sort) >"$stage/DEBIAN/conffiles"
# slurmctld does not start with a plugin for another micro version, so apt must not update it alone.
cat >"$stage/DEBIAN/control" <<CONTROL
Package: dagfit
Version: $version+slurm$slurm
Architecture: $architecture
Maintainer: The dagfit maintainers
Section: admin
Priority: optional
Installed-Size: $(du -sk "$stage" | cut -f1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2)), libgcc-s1
Breaks: slurmctld (<< $slurm), slurmctld (>= $next_slurm)
Description: right-sizes workflows as they are submitted to HTCondor or Slurm
 dagfit reads a workflow at submission, predicts how many and which machines
 it needs, and rewrites the request under the admin's policy. Installing the
 package switches nothing on.
CONTROL

package=$2/dagfit_$version+slurm${slurm}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$stage" "$package" >/dev/null
echo "$package"
