# shellcheck shell=bash
# What the stages that .ci/run calls share.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_rmaps_base_oversubscribe=1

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
