# The runner has hilctl, and an ssh key for the bench. On the bench itself, leave out --ssh.
name: bench

# Not pull_request: whoever can open one from a fork could then flash the bench.
on: [push, workflow_dispatch]

permissions:
  contents: read

jobs:
  bench:
    runs-on: [self-hosted, linux]
    timeout-minutes: 60
    env:
      BENCH: ci@bench
    steps:
      - uses: actions/checkout@v4
      - run: make
      # With exec, the signal of a cancelled job reaches hilctl.
      - run: exec hilctl --ssh "$BENCH" run --firmware build/app.elf --wait 30m --report-dir reports
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: bench-reports
          path: reports/
