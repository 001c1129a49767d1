# A workflow for your own repository: copy it to .github/workflows/claims.yml.
#
# It expects your claims in claims/, a requirements.txt that names pytest-claims, and a committed
# baseline, which `pytest claims/` and `pytest-claims accept reports/latest baseline` make.
name: Claims

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

env:
  CLAIMS: claims/
  BASELINE: baseline

defaults:
  run:
    shell: bash

jobs:
  guard:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      # On Linux, PyPI's torch brings several GB of CUDA libraries. If your requirements pin torch,
      # pin the same version here.
      - name: Install
        run: |
          python -m pip install torch --index-url https://download.pytorch.org/whl/cpu
          python -m pip install -r requirements.txt

      # Entries are keyed by their content, so an older cache is safe to start from.
      - name: Restore models, activations and results
        id: cache
        uses: actions/cache/restore@v5
        with:
          path: |
            ~/.cache/huggingface/hub
            ~/.cache/pytest-claims
          key: claims-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: claims-

      - name: Guard the claims
        run: python -m pytest "$CLAIMS" --claims-baseline="$BASELINE" --junitxml=reports/junit.xml

      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('reports/latest/report.json') != '' }}
        run: |
          {
            pytest-claims diff "$BASELINE" reports/latest
            echo
            sed '/^## Claims in detail$/,$d' reports/latest/report.md
          } >> "$GITHUB_STEP_SUMMARY"

      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: claims-report
          path: |
            reports/latest
            reports/junit.xml

      # Also after a failed claim, whose activations are as good as any.
      - name: Prune the cache
        id: pruned
        if: ${{ !cancelled() && steps.cache.outcome == 'success' }}
        run: pytest-claims cache prune --days=7
      - name: Save models, activations and results
        if: ${{ !cancelled() && steps.pruned.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: |
            ~/.cache/huggingface/hub
            ~/.cache/pytest-claims
          key: ${{ steps.cache.outputs.cache-primary-key }}
