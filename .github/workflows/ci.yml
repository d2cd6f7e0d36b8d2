name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # scripts/test installs Debian packages, and its container tests need to start containers of their own.
    container:
      image: node:20-bookworm
      options: --privileged --init --volume /var/lib/containers
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # The upgrade tests build the first release.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/test
