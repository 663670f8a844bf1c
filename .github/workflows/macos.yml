name: Core ML on macOS

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  coreml:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -c constraints.txt -e ".[test]"
      - run: python -m pytest -m macos
      - name: Print agreement and speed
        # A hosted runner has no real GPU, so "slower" is no failure here.
        continue-on-error: true
        run: beholder self-test --backend coreml
