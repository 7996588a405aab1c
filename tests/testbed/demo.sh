#!/bin/bash
# demo.sh BUILT: installs a build in a scratch folder, and shows it at work in both batch systems.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
prefix=$(mktemp -d /tmp/dagfit-prefix-XXXXXX)
trap 'rm -rf "$prefix"' EXIT
chmod 755 "$prefix"

"$here/../../packaging/install.sh" "$1" "$prefix"
"$here/demo-slurm.sh" "$prefix"
"$here/demo-htcondor.sh" "$prefix"
