# shellcheck shell=bash
# Sourced by scripts that build or test. It keeps the build cache outside the clone, and puts a
# Python environment with the packages of requirements.txt first on PATH, making it if need be.

tools=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
cache=$HOME/.cache/rigd
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}

# Named after what it is made from, so that a changed pin or interpreter gets a new one.
venv=$cache/venv-$({ cat "$tools/requirements.txt" && python3 -V; } 2>&1 | sha256sum | cut -c-12)
mkdir -p "$cache"
(
    flock 9
    [[ ! -e $venv/complete ]] || exit 0
    python3 -c 'import ensurepip' 2>/dev/null || "$tools/apt-install" python3-venv
    echo "making the Python environment $venv" >&2
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$tools/requirements.txt" >&2
    touch "$venv/complete"
) 9>"$cache/venv.lock"
export PATH=$venv/bin:$PATH

# npm_package NAME@VERSION: installs that package outside the clone, and prints its node_modules.
npm_package() {
    local modules=$cache/$1/node_modules
    command -v npm >/dev/null || "$tools/apt-install" npm
    [[ -e $modules/.package-lock.json ]] ||
        npm install --silent --ignore-scripts --no-audit --prefix "$cache/$1" "$1" >&2 || return
    echo "$modules"
}
