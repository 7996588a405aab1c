# shellcheck shell=bash
# Sourced. `use_suite SUITE DIR` sets the array `apt` to an apt-get that sees only that Debian suite,
# from the mirror this system already uses. Its state lives in DIR; the system's is untouched.
use_suite() {
    local suite=$1 state=$2 mirror
    # shellcheck disable=SC2016 # the placeholder is apt's
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [ -n "$mirror" ] || { echo "no Debian mirror is known: run apt-get update first" >&2; return 1; }
    mkdir -p "$state"/{lists/partial,cache/archives/partial,parts}
    chmod 755 "$state"
    : >"$state/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$state/sources.list"
    apt=(apt-get -qq -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts="$state/parts"
         -o Dir::State::lists="$state/lists" -o Dir::State::status="$state/status"
         -o Dir::Cache="$state/cache" -o Acquire::Languages=none)
    "${apt[@]}" update
}
