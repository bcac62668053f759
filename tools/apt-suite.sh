# shellcheck shell=bash
# Sourced by scripts that download packages of another Debian suite, without installing them.

# use_suite SUITE FOLDER: adds the options to the array `apt` with which apt uses only that suite,
# from the mirror that it uses anyway, with lists of its own in FOLDER.
use_suite() {
    local mirror
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' | awk '!/security/ && !seen++')
    mkdir -p "$2"/{lists/partial,none}
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$2/sources.list"
    apt+=(-o "Dir::Etc::sourcelist=$2/sources.list" -o "Dir::Etc::sourceparts=$2/none")
    apt+=(-o "Dir::State::lists=$2/lists" -o "Dir::Cache=$2")
    apt-get -qq "${apt[@]}" update >&2
}
