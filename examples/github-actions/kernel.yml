# Regression-tests an FPGA kernel without an FPGA. Copy this file to .github/workflows/ in your repository.
#
# It expects a Makefile that builds `host` and its .aocx, a host that exits non-zero on wrong results, and a golden
# trace, recorded with: aoclsim run --trace test/golden.trace -- ./host
# Set the repository variables AOCLSIM_URL and AOCLSIM_REV to aoclsim's git URL and the commit to use.
name: kernel
on: [push, pull_request]
permissions:
  contents: read

jobs:
  simulate:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4

      - name: Install clang and OpenCL
        run: |
          apt-get update
          apt-get install -y --no-install-recommends clang-19 llvm-19-dev libclc-19 ocl-icd-opencl-dev

      - id: cache
        uses: actions/cache@v4
        with:
          path: /opt/aoclsim
          key: aoclsim-${{ vars.AOCLSIM_REV }}
      - name: Install aoclsim
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.AOCLSIM_URL }}
          REV: ${{ vars.AOCLSIM_REV }}
        run: cargo install --locked --root /opt/aoclsim --git "$URL" --rev "$REV" aoclsim
      - run: echo /opt/aoclsim/bin >> "$GITHUB_PATH"

      - name: Build with the project's Makefile
        run: aoclsim run -- make
      - name: Check the results
        run: aoclsim run --trace run.trace -- ./host
      - name: Look for memory errors and races
        run: aoclsim run --check -- ./host
      - name: Compare dispatch and simulated time
        run: aoclsim trace diff test/golden.trace run.trace --tolerance 2

      - name: Explain a failure
        if: failure() && hashFiles('run.trace') != ''
        run: aoclsim trace report run.trace -o report.html
      - if: failure() && hashFiles('report.html') != ''
        uses: actions/upload-artifact@v4
        with:
          name: trace
          path: |
            run.trace
            report.html
