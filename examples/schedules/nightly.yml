# Updates a dataset every night. Copy it to .github/workflows/ in a repository that holds turnsmith.
# It has not been run on GitHub.
#
# The folder, with its .turnsmith, lives in the Actions cache. GitHub evicts a cache that is unused
# for a week, and the next run would then pay for every row: keep a dear dataset in a bucket.
name: dataset

on:
  schedule:
    - cron: "30 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each run has its own copy of the folder, so turnsmith's lock cannot keep two of them apart.
concurrency:
  group: dataset

env:
  RECIPE: examples/clinic/recipe.yaml
  OUT: out/clinic

jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      # A cache cannot be overwritten, so each run saves a new one and restores the newest.
      - id: restore
        uses: actions/cache/restore@v4
        with:
          path: ${{ env.OUT }}
          key: dataset-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: dataset-

      - run: bin/turnsmith run "$RECIPE" --out "$OUT"
        timeout-minutes: 330 # a job gets 360, and the folder must still be saved
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      # Also after a capped, failed or cancelled run: its journal holds what it paid for.
      - if: always() && steps.restore.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          path: ${{ env.OUT }}
          key: ${{ steps.restore.outputs.cache-primary-key }}

      # This leaves out hidden files, and so the working state.
      - uses: actions/upload-artifact@v4
        with:
          name: dataset
          path: ${{ env.OUT }}
