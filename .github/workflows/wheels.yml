# Builds and tests a wheel on each platform, and attaches them all to the release of a version tag.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      # The package's licence files are symbolic links, which Windows would check out as text.
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the tools
        run: |
          rustup toolchain install 1.95.0 --profile minimal
          rustup default 1.95.0
          pip install maturin==1.16.0 ziglang==0.15.2 abi3audit==0.0.26
      - name: Run the Rust tests
        run: cargo test --locked --no-fail-fast --features graph-sampling-cli/cuda
      - name: Build the wheel
        # Zig links against an older glibc than the runner has. Its own unwinder crashes when Python
        # exits, so the wheel links the system's: see xtask/linux/libgcc_s.c.
        run: |
          if [[ $RUNNER_OS == Linux ]]; then
            set -- --zig --compatibility manylinux_2_17 -- "-Clink-arg=$(cc -print-file-name=libgcc_s.so.1)"
          fi
          maturin build --locked --release --strip --manifest-path crates/python/Cargo.toml --out dist "$@"
      - name: Audit the wheel
        run: |
          abi3audit --strict dist/*.whl
          test "$(cat dist/*.whl | wc -c)" -lt 15000000
      - name: Test the wheel with NumPy alone
        run: |
          pip install dist/*.whl
          python crates/python/tests/test_wheel.py
      - name: Test the wheel beside PyTorch Geometric
        run: |
          pip install "$(echo dist/*.whl)[pyg]" scipy pandas pyarrow pytest
          python -m pytest crates/python/tests/test_tutorial.py crates/python/tests/test_pyg_layer_by_layer.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: |
          rustup toolchain install 1.95.0 --profile minimal
          rustup default 1.95.0
          pipx run maturin==1.16.0 sdist --manifest-path crates/python/Cargo.toml --out dist
          pipx install dist/*.tar.gz
          graph-sampling doctor
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [wheel, sdist]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag names the version
        run: test -f "dist/graph_sampling-${GITHUB_REF_NAME#v}.tar.gz"
      - name: Attach the files to the tag's release, which starts as a draft
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --draft --verify-tag
          gh release upload --clobber "$GITHUB_REF_NAME" dist/*
