name: Packages

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  windows-ffmpeg:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: sudo apt-get update && sudo apt-get install -y nasm gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev
      - run: python -m pip install -c constraints.txt av meson ninja platformdirs
      - run: PYTHONPATH=packaging python -m bundling.video win32
      - uses: actions/upload-artifact@v4
        with:
          name: av-win32
          path: build/av-win32

  package:
    needs: windows-ffmpeg
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu that Qt's wheel runs on, since a bundle needs the glibc it was built with.
        # The Windows image is one that comes with NSIS.
        os: [ubuntu-22.04, macos-15, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -c constraints.txt -e ".[test,package]"

      - if: runner.os == 'Linux'
        run: .ci/system-packages
      - if: runner.os == 'Windows'
        run: printf '%s\n' 'C:\Program Files (x86)\NSIS' >> "$GITHUB_PATH"
      - if: runner.os == 'Windows'
        uses: actions/download-artifact@v4
        with:
          name: av-win32
          path: build/av-win32
      - name: Unlock the signing certificate, if there is one
        if: runner.os == 'macOS'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          [ -n "$CERTIFICATE" ] || exit 0
          keychain=$RUNNER_TEMP/signing.keychain-db
          base64 --decode <<< "$CERTIFICATE" > "$RUNNER_TEMP/signing.p12"
          security create-keychain -p "$PASSWORD" "$keychain"
          security set-keychain-settings "$keychain"
          security unlock-keychain -p "$PASSWORD" "$keychain"
          security import "$RUNNER_TEMP/signing.p12" -k "$keychain" -P "$PASSWORD" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -k "$PASSWORD" "$keychain" > /dev/null
          security list-keychains -d user -s "$keychain"

      - run: python packaging/build.py
        env:
          MACOS_SIGNING_IDENTITY: ${{ runner.os == 'macOS' && secrets.MACOS_SIGNING_IDENTITY || '' }}
          APPLE_ID: ${{ runner.os == 'macOS' && secrets.APPLE_ID || '' }}
          APPLE_TEAM_ID: ${{ runner.os == 'macOS' && secrets.APPLE_TEAM_ID || '' }}
          APPLE_APP_PASSWORD: ${{ runner.os == 'macOS' && secrets.APPLE_APP_PASSWORD || '' }}
      - name: Run the package's self-test and its other checks
        run: python -m pytest -m "bundle or installer" tests/packaging
      - uses: actions/upload-artifact@v4
        with:
          name: Beholder-${{ runner.os }}
          path: dist/Beholder-*
          compression-level: 0
          if-no-files-found: error
