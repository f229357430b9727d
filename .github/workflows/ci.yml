name: CI

on:
  push:
    branches: [main]
  pull_request:
  release:
    types: [published]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's packages.
    container: python:3.11-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      # The checkout belongs to another user than the container's, and the tests clone it.
      - run: git config --system safe.directory '*'
      - run: bash .ci/run

  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: npm ci --prefix tests/frontends/mcp/typescript
      - run: npm ci --prefix extension
      - run: npm ci --prefix tests/setup/claude
      - run: python scripts/test.py
        env:
          CONTEXTOS_TEST_REGISTRY: "1"
          # The tests read and write their own files in the default encoding.
          PYTHONUTF8: "1"

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: npm ci --prefix extension
      - run: python -m pip install --constraint requirements-dev.lock hatchling tomlkit
      - run: python -m hatchling build --target wheel
      - run: python scripts/build_extension.py
      - run: npm ci --ignore-scripts && npm run check && npm run package -- --out ../../dist/
        working-directory: editors/vscode
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            dist/*.whl
            dist/*.mcpb
            dist/*.vsix
          if-no-files-found: error

  # Only this job may write, and it runs none of the project's code.
  attach:
    if: github.event_name == 'release'
    needs: [linux, desktop, build]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist
      - run: gh release upload "$TAG" dist/*.whl dist/*.mcpb dist/*.vsix --clobber
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event.release.tag_name }}
