# shellcheck shell=bash
# What scripts/demo and scripts/test share: installing what is missing, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
# A test sleeps while MPI starts and ends, so one more than the cores keeps them all busy.
# shellcheck disable=SC2034 # It is for the scripts that read this file.
test_jobs=$(($(nproc) + 1))

install_packages() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)

  if ! command -v apt-get >/dev/null; then
    echo "Install these, or what your system has in their place, and run this again: $*" >&2
    exit 1
  fi
  echo "Installing with apt-get: $*"
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@"
}

# Installs the library with which the tracer reads this machine's code. Sumac works without it, and CMake then says what is
# lost, so a system that does not offer it goes on.
install_decoder() {
  local header package

  case $(uname -m) in
  x86_64) header=Zydis/Zydis.h package=libzydis-dev ;;
  aarch64) header=capstone/capstone.h package=libcapstone-dev ;;
  *) return ;;
  esac
  if command -v apt-get >/dev/null && ! cc -E -include "$header" -x c /dev/null &>/dev/null; then
    install_packages "$package" || echo "Going on without $package." >&2
  fi
}

# Installs a compiler, CMake and the like, and the distribution's PETSc unless PETSC_DIR or pkg-config names one.
install_missing() {
  local packages=()

  command -v cc >/dev/null && command -v make >/dev/null || packages+=(build-essential)
  command -v cmake >/dev/null || packages+=(cmake)
  command -v pkg-config >/dev/null || packages+=(pkg-config)
  command -v python3 >/dev/null || packages+=(python3)
  ((${#packages[@]} == 0)) || install_packages "${packages[@]}"
  install_decoder
  if [[ -z ${PETSC_DIR:-} ]] && ! pkg-config --exists PETSc; then
    echo "Neither PETSC_DIR nor pkg-config names a PETSc, so the distribution's PETSc and Open MPI will be used."
    install_packages libpetsc-real-dev libopenmpi-dev openmpi-bin '^libpetsc[0-9.]+-dev-examples$'
  fi
}

# Prints a variable of the build folder's CMake cache.
cached() {
  sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

# build_targets <targets>
build_targets() {
  # All that CMake found out about one PETSc and its MPI is wrong for another.
  if [[ -f $build/CMakeCache.txt && "$(cached PETSC_DIR) $(cached PETSC_ARCH)" != "${PETSC_DIR:-} ${PETSC_ARCH:-}" ]]; then
    rm "$build/CMakeCache.txt"
  fi
  cmake -S "$root" -B "$build" --log-level=WARNING
  cmake --build "$build" --parallel "$(nproc)" --target "$@"
}
