# Compares a pull request with its base. Copy this to .github/workflows/, set the repository
# variable KT_REPOSITORY to the OWNER/NAME of your copy of kt, and change the four values in env.
name: Performance

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: performance-${{ github.ref }}
  cancel-in-progress: true

env:
  BUILD: make # run in each of the two checkouts
  BENCHMARK: build/benchmark # a path within a checkout, and any arguments
  PAIRING: together # turns, if two copies cannot run at once
  THRESHOLD: 2 # percent

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.KT_REPOSITORY }}
          path: kt
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: new
          persist-credentials: false

      - name: Install kt, and let it sample the kernel
        run: |
          make -C kt deps all
          sudo make -C kt install
          sudo sysctl kernel.perf_event_paranoid=1

      - name: Build
        run: |
          (cd old && bash -ec "$BUILD")
          (cd new && bash -ec "$BUILD")

      - name: Record
        run: |
          read -ra benchmark <<<"new/$BENCHMARK"
          kt-record -g --repeat 10 --pairing "$PAIRING" --baseline-command "old/$BENCHMARK" \
            --baseline-output base.data -o new.data -- "${benchmark[@]}"

      - name: Compare
        id: compare
        run: |
          status=0
          kt-report --baseline base.data -i new.data --fail-above "$THRESHOLD" \
            --format markdown >gate.md || status=$?
          echo "status=$status" >>"$GITHUB_OUTPUT"
          cat gate.md >>"$GITHUB_STEP_SUMMARY"
          kt-script --baseline base.data -i new.data --format flamegraph -o diff.html

      - name: Keep the traces and the differential flame graph
        id: keep
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: performance
          path: |
            base.data
            new.data
            gate.md
            diff.html

      # The token of a pull request from a fork cannot write. Its result is in the job's summary.
      - name: Post the result
        if: github.event.pull_request.head.repo.full_name == github.repository
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
          ARTIFACT: ${{ steps.keep.outputs.artifact-url }}
        run: |
          # A comment holds at most 65,536 characters.
          head -c 60000 gate.md >comment.md
          printf '\n[The traces and the flame graph](%s)\n' "$ARTIFACT" >>comment.md
          gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file comment.md

      - name: Fail unless it passed
        env:
          STATUS: ${{ steps.compare.outputs.status }}
        run: |
          exit "$STATUS"
