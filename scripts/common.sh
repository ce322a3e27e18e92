# Shared by the scripts. Sourcing it moves to the top of the repository.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >&2
}

install_packages() {
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  apt_get update
  apt_get install -y --no-install-recommends "${missing[@]}"
}

# 22 if it is installed or can be; Debian 12 has it only in bookworm-security.
llvm_version() {
  if is_installed llvm-22-dev; then echo 22; return; fi
  if is_installed libclang-cpp19-dev; then echo 19; return; fi
  apt_get update
  if apt-cache show llvm-22-dev >/dev/null 2>&1; then echo 22; else echo 19; fi
}

install_build_packages() {
  local llvm
  llvm=$(llvm_version)
  install_packages ninja-build "llvm-$llvm-dev" "libclang-$llvm-dev" "libclang-cpp$llvm-dev" libfmt-dev \
    libxxhash-dev zlib1g-dev nlohmann-json3-dev libgtest-dev libgmock-dev libbenchmark-dev libcli11-dev libicu-dev \
    libpcre2-dev libonnx-dev libprotobuf-dev libstb-dev
}

# Without this flag, Clang takes the C++ library of Debian's own GCC.
gcc_library_for_clang() { echo "--gcc-install-dir=$(dirname "$(c++ -print-libgcc-file-name)")"; }

# Makes build/venv, with the tools in requirements-dev.txt, and puts it first on the path.
use_python_tools() {
  install_packages python3-dev python3-venv
  if ! cmp -s requirements-dev.txt build/venv/requirements-dev.txt; then
    /usr/bin/python3 -m venv build/venv
    build/venv/bin/pip install --quiet --requirement requirements-dev.txt
    cp requirements-dev.txt build/venv/
  fi
  PATH=$PWD/build/venv/bin:$PATH
}
