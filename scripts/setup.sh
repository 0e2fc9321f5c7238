# shellcheck shell=bash
# Functions that get what the other scripts need. Source this file from the repository's root.
# Each does nothing when its tool is there. Only Debian's packages go outside the tools folder.

tools=${REPRISE_TOOLS_DIR:-$PWD/.tools}
wasm_target=wasm32-unknown-unknown
conda_rust_version=1.96.0
python_linters=(ruff==0.17.8 mypy==2.5.0)

say() { printf '==> %s\n' "$*" >&2; }

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

# from_debian PACKAGE...
from_debian() {
    has apt-get || fail "Install the equivalent of Debian's $*, and run this again."
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        has sudo || fail "Run 'apt-get install $*' as root, and run this again."
        as_root=(sudo "${as_root[@]}")
    fi
    say "Installing from Debian: $*"
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "$@" >&2
}

# install_from_conda_forge FOLDER PACKAGE...: installs them once, under the tools folder.
install_from_conda_forge() {
    local prefix=$tools/$1
    shift
    if ! is_installed "$prefix" "$@"; then
        has micromamba || fail "micromamba is needed to get $* from conda-forge." \
            "Install it (see mamba.readthedocs.io), or install those yourself, and run this again."
        say "Installing from conda-forge into $prefix: $*"
        rm -rf "$prefix"
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2
        mark_installed "$prefix" "$@"
    fi
}

# from_conda_forge FOLDER PACKAGE...: also puts them first on PATH.
from_conda_forge() {
    install_from_conda_forge "$@"
    PATH=$tools/$1/bin:$PATH
}

# The mark is written last and names the packages, so a cut-short or outdated install is redone.
is_installed() { [[ -f $1/installed && $(<"$1/installed") == "$*" ]]; }
mark_installed() { echo "$*" >"$1/installed"; }

has_wasm_target() { [[ -d $(rustc --print target-libdir --target "$wasm_target") ]]; }

need_build_tools() {
    has cargo || fail "Rust is not on PATH. Install it with rustup, and run this again."
    has cc || from_debian build-essential
    has_wasm_target && return
    if has rustup; then
        say "Adding Rust's $wasm_target target"
        rustup target add "$wasm_target" >&2 && has_wasm_target && return
        say "rustup could not add it, so conda-forge's Rust is used"
    fi
    from_conda_forge rust "rust=$conda_rust_version" "rust-std-$wasm_target=$conda_rust_version"
}

need_rust_linters() {
    cargo fmt --version &>/dev/null && cargo clippy --version &>/dev/null && return
    has rustup || fail "Install rustfmt and clippy for your Rust, and run this again."
    rustup component add rustfmt clippy >&2
}

need_debian_databases() {
    local missing=()
    has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
    # These are the programs of mariadb-server, without its system service.
    has mariadb-install-db && has my_print_defaults || missing+=(mariadb-server-core mariadb-client-core)
    ((${#missing[@]} == 0)) || from_debian "${missing[@]}"
}

need_debian_test_tools() {
    need_debian_databases
    local missing=()
    has chromium || missing+=(chromium fonts-liberation)
    has shellcheck || missing+=(shellcheck)
    ((${#missing[@]} == 0)) || from_debian "${missing[@]}"
}

# Its folder stays off PATH, where it would hide MariaDB's programs and some of the system's.
need_mysql() {
    [[ -x ${REPRISE_TEST_MYSQLD:-} ]] && return
    install_from_conda_forge mysql mysql-server=8.4
    export REPRISE_TEST_MYSQLD=$tools/mysql/bin/mysqld
}

need_rabbitmq() {
    [[ -d ${REPRISE_TEST_RABBITMQ:-} ]] && return
    install_from_conda_forge rabbitmq rabbitmq-server=4.2
    export REPRISE_TEST_RABBITMQ=$tools/rabbitmq
}

need_mailpit() { has mailpit || from_conda_forge mailpit mailpit; }

# Debian's Node.js may be older than the browser tests' tools allow.
need_node() {
    local is_recent='const [major, minor] = process.versions.node.split(".").map(Number);
        process.exit(major > 22 || minor >= { 20: 19, 22: 12 }[major] ? 0 : 1)'
    has npm && has node && node -e "$is_recent" && return
    from_conda_forge node nodejs=22
}

# from_pypi FOLDER PACKAGE...: installs them once, in an environment under the tools folder.
from_pypi() {
    local prefix=$tools/$1
    shift
    is_installed "$prefix" "$@" && return
    python3 -c 'import ensurepip' &>/dev/null || from_debian python3-venv
    say "Installing into $prefix: $*"
    python3 -m venv --clear "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
    mark_installed "$prefix" "$@"
}

need_python_linters() { from_pypi linters "${python_linters[@]}"; }

need_campaign_python() { from_pypi campaign pika==1.3.2; }

need_faketime() {
    compgen -G '/usr/lib/*/faketime' >/dev/null || [[ -d /usr/lib/faketime ]] || from_debian libfaketime
}

# built_binary PROFILE: cargo is asked, because its settings can move the build folder.
built_binary() {
    cargo metadata --format-version 1 --no-deps |
        sed -E "s|.*\"target_directory\":\"([^\"]*)\".*|\1/$1/reprise|"
}
