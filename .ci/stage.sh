# shellcheck shell=bash
# What .ci/run and the stages that it calls share.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# For programs that run outside CTest, which gives each test what it needs.
configure_mpi() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_rmaps_base_oversubscribe=1
}

fail() {
  echo "$*" >&2
  exit 1
}

# Shows a command's output only if it fails.
quietly() {
  "$@" >"$work/output" 2>&1 || { cat "$work/output" && fail "This failed: $*"; }
}

# expect <pattern> <command>
expect() {
  quietly "${@:2}"
  grep -E -- "$1" "$work/output" || { cat "$work/output" && fail "No line matches: $1"; }
}

# install_from_conda <prefix> <a file that it has when it is whole> <packages>
install_from_conda() {
  [[ -e $1/$2 ]] && return
  command -v micromamba >/dev/null || fail "Install micromamba, which brings ${*:3}, and run this again."
  rm -rf "$1"
  mkdir -p "$build"
  quietly micromamba create --yes --prefix "$1" --channel conda-forge "${@:3}"
}

# Unpacks a Debian package of another architecture. Installing it would need that architecture's C library, and so could
# upgrade this machine's own.
# unpack_foreign <folder> <architecture> <package>
unpack_foreign() {
  local apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures::=$2" -o "Dir::State::Lists=$work/lists"
    -o Dir::State::Status=/dev/null -o "Dir::Cache=$work/apt")
  [[ -d $1/usr ]] && return
  mkdir -p "$1" "$work/lists/partial" "$work/apt"
  quietly "${apt[@]}" update
  (cd "$work/apt" && quietly "${apt[@]}" download "$3:$2")
  dpkg-deb --extract "$work/apt/$3"_*"$2.deb" "$1"
}

# CI installs all that the tests need but a GPU and a processor with AVX-512, so a test that is skipped without the label
# `gpu` or `avx512` is a lost check.
# expect_no_skips <build folder> <CTest's log> <the options that chose the tests>
expect_no_skips() {
  ctest --test-dir "$1" --show-only --label-exclude 'gpu|avx512' "${@:3}" | grep -oP '^ *Test +#\d+: \K\S+' | sort >"$work/wanted"
  sed -nE 's/.* Test +#[0-9]+: ([^ ]+) [. ]*Passed .*/\1/p' "$2" | sort | comm -23 "$work/wanted" - >"$work/skipped"
  [[ -s $work/skipped ]] || return 0
  fail "These tests need no GPU, but were skipped. 'ctest --test-dir $1 -V -R <test>' says what one lacks.
$(cat "$work/skipped")"
}

# run_tests <build folder> <options that choose tests>
run_tests() {
  ctest --test-dir "$1" --output-on-failure --parallel "$test_jobs" --no-tests=error --output-log "$work/tests.log" "${@:2}"
  expect_no_skips "$1" "$work/tests.log" "${@:2}"
}
