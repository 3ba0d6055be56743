# Builds and tests the release files of each platform. For a version tag, it also drafts a GitHub
# release with them. It publishes to no package registry.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  wasm:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag is the version in Cargo.toml
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid nexa | sed 's/.*@//')"
      - run: scripts/wasm
      - uses: actions/upload-artifact@v6
        with:
          name: wasm
          path: web/wasm
          if-no-files-found: error

  package:
    needs: wasm
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 26
          package-manager-cache: false
      - uses: actions/download-artifact@v7
        with:
          name: wasm
          path: web/wasm
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/package --reuse-wasm
      - name: Test every package
        if: runner.os == 'Linux'
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          scripts/test-release --skip-source target/dist
      # These runners have no Docker engine, so no sandbox can start.
      - name: Check a program with the npm packages
        if: runner.os == 'macOS'
        working-directory: ${{ runner.temp }}
        run: |
          npm install --offline --prefix . "$GITHUB_WORKSPACE"/target/dist/*.tgz
          npx --offline nexa check "$GITHUB_WORKSPACE/examples/open_programs/sum.nx"
      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.runner }}
          path: target/dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: dist-*
          path: artifacts
      # Every platform packs the library under the same file name, so the copies are sequential.
      - name: Draft the release
        run: |
          mkdir dist
          for directory in artifacts/*; do cp "$directory"/* dist; done
          gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
