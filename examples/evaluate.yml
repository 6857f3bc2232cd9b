# Copy this to .github/workflows/ in the repository that holds your corpus.toml and golden.yaml.
# Set the variable SEMPKG_AGENT_SOURCE to what pip should install: a wheel's address, or git+URL@TAG.
# With the secret OPENROUTER_API_KEY a model answers. Without it answers are quoted, at no cost.
name: Evaluate the corpus

on: [pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  evaluate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        env:
          SOURCE: ${{ vars.SEMPKG_AGENT_SOURCE }}
        run: pip install "${SOURCE:?Set the variable SEMPKG_AGENT_SOURCE.}"
      - run: sempkg-agent sync
      - name: Evaluate
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          SEMPKG_AGENT_DAILY_BUDGET_USD: 5
        # Commit a report.json as baseline.json to see what each change makes better and worse.
        run: |
          sempkg-agent eval golden.yaml --report report.md $(test -f baseline.json && echo --baseline baseline.json) \
            --min hit_rate=0.8 --min citation_rate=0.95 --max error_rate=0 --max fault_rate=0
      - name: Show the report
        if: always() && hashFiles('report.md') != ''
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: evaluation
          path: report.*
