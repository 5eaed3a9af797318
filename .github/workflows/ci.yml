name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        targets: [lint, test, test-arm64, test-bench, demo dist]
    steps:
      - &checkout
        uses: actions/checkout@v4
        with:
          fetch-depth: 0 # tests/released builds the released commit
      - &go
        uses: actions/setup-go@v5
        with:
          go-version: "1.27"
          cache-dependency-path: "**/go.sum"
      - &namespaces
        name: Let the tests make their own networks
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make ${{ matrix.targets }}

  faults:
    name: make test-faults
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - *checkout
      - *go
      - *namespaces
      - run: make test-faults
