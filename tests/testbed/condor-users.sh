#!/bin/bash
# condor-users.sh
#
# Makes the accounts that a test pool run by root needs: one for the daemons, and two submitters
# whose homes only they can enter. None can log in.
set -euo pipefail

add() {
    id "$1" >/dev/null 2>&1 || useradd --user-group --shell /usr/sbin/nologin "${@:2}" "$1"
}

# Tests start side by side, and useradd gives up when another holds its lock.
exec 9<"$0"
flock 9
add dagfit-condor --system --no-create-home
for user in dagfit-ada dagfit-ben; do
    add "$user" --create-home --key UMASK=077 --key HOME_MODE=0700
done
