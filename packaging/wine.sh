#!/usr/bin/env bash
# Builds the Windows programs and their installer on Debian 12, then installs, uses, upgrades and uninstalls them
# under wine. See docs/packaging.md for what it needs. To repeat some steps only, name them: wine.sh build check
set -euo pipefail
cd "$(dirname "$0")/.."
work=${BEHOLDER_WINE:-$PWD/build/wine}
python=$work/python
release=6e2a887
old_setup=$work/$release-setup.exe

export LC_ALL=C.UTF-8 USER="張 Željko" # wine names the Windows user's folder after this
export WINEPREFIX=$work/prefix WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase,vcomp140=n,b;mscoree,mshtml,winemenubuilder.exe=d"
export WINEQT_QPA_PLATFORM=offscreen # wine 8 lacks a class that Qt needs for a real window
unset BEHOLDER_HOME DISPLAY

prepare() {
  rm -rf "$python" "$WINEPREFIX"
  micromamba create -q -y -p "$python" --platform win-64 -c conda-forge python=3.11 # 3.12 aborts in wine 8
  rm -rf "$python/lib"                                                              # it would hide Lib
  # PySide6 6.12 needs the ICU of Windows 10, which wine 8 lacks.
  echo pyside6-essentials==6.9.3 >"$work/overrides.txt"
  grep -v -e ^pyside6 -e ^shiboken6 constraints.txt >"$work/constraints.txt"
  uv pip install -q --target "$python/Lib/site-packages" --python-platform x86_64-pc-windows-msvc \
    --python-version 3.11 -c "$work/constraints.txt" --overrides "$work/overrides.txt" -e ".[package,test]"

  wine winecfg -v win10
  system=$WINEPREFIX/drive_c/windows/system32
  cp "$python/ucrtbase.dll" "$system" # numpy needs functions that wine's lacks
  printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$work/forward.def" # for the wheels written in Rust
  x86_64-w64-mingw32-ld --shared --entry 0 -o "$system/bcryptprimitives.dll" "$work/forward.def"
}

windows_python() {
  # Through a pipe: Python under wine cannot start with a file as its output.
  WINEPATH="Z:$python;Z:$python/Library/bin" wine "$python/python.exe" "$@" </dev/null 2>&1 | cat
}

build() {
  PYTHONPATH=packaging python -m bundling.video win32
  windows_python packaging/build.py --program-only
}

installer() {
  # Debian's makensis, and a 64-bit installer, so that wine needs no 32-bit libraries.
  PYTHONPATH=packaging python -c "from bundling import project, windows; windows.wrap(project.DIST, 'amd64-unicode')"
  du --si dist/*-setup.exe
}

released() { # the last release's installer, from its own code, to upgrade from
  [ ! -e "$old_setup" ] || return 0
  old=$work/released
  rm -rf "$old" && mkdir "$old"
  git archive "$release" | tar -x -C "$old"
  grep -v -e ^pyside6 -e ^shiboken6 "$old/constraints.txt" >"$old/pinned.txt"
  uv pip install -q --target "$old/packages" --python-platform x86_64-pc-windows-msvc --python-version 3.11 \
    -c "$old/pinned.txt" --overrides "$work/overrides.txt" -e "$old"
  paths="Z:$old/app;Z:$old/engine;Z:$old/resources;Z:$old/packages"
  (cd "$old" && PYTHONPATH=packaging python -m bundling.video win32)
  (cd "$old" && PYTHONPATH=$paths windows_python packaging/build.py --program-only && installer)
  mv "$old"/dist/*-setup.exe "$old_setup"
  rm -rf "$old"
}

check() {
  windows_python -m pytest -p no:cacheprovider tests/engine/test_{cores,files}.py tests/engine/media
  rm -rf "$WINEPREFIX/drive_c/users/$USER/AppData/Local/Beholder"
  BEHOLDER_RELEASED_SETUP=Z:$old_setup windows_python -m pytest -p no:cacheprovider -m installer tests/packaging
  BEHOLDER_TEST_MODELS="C:/users/$USER/AppData/Local/Beholder/models" \
    windows_python -m pytest -p no:cacheprovider -m bundle tests/packaging
}

mkdir -p "$work"
for step in ${*:-prepare released build installer check}; do "$step"; done
