# Runs the README's test command on each operating system.
name: Tests

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Install the libraries of Qt, and poppler to read reports
        if: runner.os == 'Linux'
        run: >-
          sudo apt-get update && sudo apt-get install -y poppler-utils
          libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core libxkbcommon-x11-0
          libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0
      - name: Test on Linux and macOS
        if: runner.os != 'Windows'
        run: python3.14 -m venv .venv && .venv/bin/pip install -q -e ".[test]" && .venv/bin/pytest -n 2
      - name: Test on Windows
        if: runner.os == 'Windows'
        shell: cmd
        env:
          QT_QPA_FONTDIR: C:\Windows\Fonts # the offscreen platform finds no fonts by itself
        run: py -3.14 -m venv .venv && .venv\Scripts\pip install -q -e ".[test]" && .venv\Scripts\pytest -n 2
