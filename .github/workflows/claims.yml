# This repository's own workflow. For one to copy, see examples/claims.yml.
name: Claims

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: claims-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      # The weekly run starts from nothing, to show that no cache stands in for the evidence.
      COLD: ${{ github.event_name == 'schedule' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      # On Linux, PyPI's torch brings several GB of CUDA libraries.
      - name: Install torch for the CPU
        run: |
          python -m venv .venv
          .venv/bin/python -m pip install "$(grep '^torch==' constraints.txt)" \
            --index-url https://download.pytorch.org/whl/cpu

      - name: Restore the models
        id: models
        if: env.COLD == 'false'
        uses: actions/cache/restore@v5
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ hashFiles('fixtures/models/checkpoints.py') }}
          restore-keys: models-

      # Entries are keyed by their content, so an older cache is safe to start from.
      - name: Restore activations and results
        id: evidence
        if: env.COLD == 'false'
        uses: actions/cache/restore@v5
        with:
          path: ~/.cache/pytest-claims
          key: evidence-${{ hashFiles('analysis/**/*.py', 'fixtures/**', 'claims/**/*.py', 'constraints.txt') }}
          restore-keys: evidence-

      - name: Verify the claims
        run: ./verify --junitxml=reports/latest/junit.xml

      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('reports/latest/report.json') != '' }}
        run: |
          {
            .venv/bin/pytest-claims diff reports/bundled reports/latest
            echo
            sed '/^## Claims in detail$/,$d' reports/latest/report.md
          } >> "$GITHUB_STEP_SUMMARY"

      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: claims-report
          path: reports/latest

      # Also after a failed claim, whose activations are as good as any.
      - name: Save the models
        if: ${{ !cancelled() && env.COLD == 'false' && steps.models.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v5
        with:
          path: ~/.cache/huggingface/hub
          key: ${{ steps.models.outputs.cache-primary-key }}
      - name: Prune the cache
        id: pruned
        if: ${{ !cancelled() && env.COLD == 'false' && steps.evidence.outputs.cache-hit != 'true' }}
        run: .venv/bin/pytest-claims cache prune --days=7
      - name: Save activations and results
        if: ${{ !cancelled() && steps.pruned.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: ~/.cache/pytest-claims
          key: ${{ steps.evidence.outputs.cache-primary-key }}
