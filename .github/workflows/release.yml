name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # It fetches the tool that signs the program for Intel Macs.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Check that the tag names the version in package.json
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - run: scripts/release --out release/out/files --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - run: npm pack --pack-destination release/out/files
      - run: sha256sum ./*.tgz | sed 's| \./| |' >> SHA256SUMS
        working-directory: release/out/files
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: release/out/files

  try:
    needs: build
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: files
      - run: sh files/install.sh --from files --dir bin
      - if: runner.os == 'macOS'
        run: codesign --verify --strict bin/simplex-hub
      - run: bin/simplex-hub run --mock --confirm approve --timeout 120 "Check the workspace"

  publish:
    needs: [test, try]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: files
      - run: gh release create "$GITHUB_REF_NAME" files/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
