#!/usr/bin/env bash
# Runs the tests of ONNX Runtime's kernels on its aarch64 wheel, under QEMU, on Debian 12. See docs/packaging.md.
# Arguments replace the tests that are run. BEHOLDER_ARM_CPUS names the processors.
set -euo pipefail
cd "$(dirname "$0")/.."
work=${BEHOLDER_ARM:-$PWD/build/arm}
root=$work/python

prepare() {
  rm -rf "$root"
  mkdir -p "$work"
  # Debian 12's QEMU 7.2 gives wrong results with SME. This one is linked statically, so it runs here too.
  (cd "$work" && "$OLDPWD/.ci/from-debian" trixie download qemu-user && dpkg -x qemu-user_*.deb qemu)
  (cd "$work" && apt-get -qq download libc6-arm64-cross && dpkg -x libc6-arm64-cross_*.deb libc)
  micromamba create -q -y -p "$root" --platform linux-aarch64 -c conda-forge python=3.11 libstdcxx
  echo 'pyside6-essentials; python_version < "0"' >"$work/overrides.txt" # no window is opened
  uv pip install -q --target "$work/packages" --python-platform aarch64-manylinux_2_36 --python-version 3.11 \
    --only-binary :all: -c constraints.txt --overrides "$work/overrides.txt" \
    -r pyproject.toml hypothesis pytest safetensors
  # A script in Python's place, so that its child processes are emulated too.
  cat >"$root/bin/emulated" <<END
#!/bin/sh
exec "$work/qemu/usr/bin/qemu-aarch64" -L "$work/libc/usr/aarch64-linux-gnu" -E "LD_LIBRARY_PATH=$root/lib" \\
  -0 "$root/bin/emulated" "$root/bin/python3.11" "\$@"
END
  chmod +x "$root/bin/emulated"
}

[ -x "$root/bin/emulated" ] || prepare
# Each kind of product alone, and then within one family's graphs.
kernels="products or with_and_without or (qwen3_vl and (what_was_fitted or no_bit))"
[ $# -gt 0 ] || set -- tests/engine/backends -k "not coreml and ($kernels)"
export PYTHONPATH=$PWD/engine:$PWD/app:$PWD/resources:$work/packages
# The runtime picks its kernels by these: dot products as on an M1, matrix products too, and SME as on an M4.
for cpu in ${BEHOLDER_ARM_CPUS:-neoverse-n1 max,sme=off max}; do
  echo "== $cpu"
  QEMU_CPU=$cpu "$root/bin/emulated" -m pytest -q -p no:cacheprovider -W ignore::pytest.PytestConfigWarning "$@"
done
