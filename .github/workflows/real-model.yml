# Evaluates the fixture corpus with a real model. It costs money, so it runs only when started by hand.
name: Real model

on:
  workflow_dispatch:
    inputs:
      model:
        description: An OpenRouter model id. Leave empty for the default.

permissions:
  contents: read

jobs:
  evaluate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      SEMPKG_AGENT_MCP_WORKSPACE: tests/evaluation/fixture
      SEMPKG_AGENT_MODEL: ${{ inputs.model }}
      SEMPKG_AGENT_DAILY_BUDGET_USD: 2
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install .
      - run: sempkg-agent sync
      - name: Evaluate
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
        run: |
          : "${OPENROUTER_API_KEY:?Add this secret to the repository. Without it, answers would only be quoted.}"
          sempkg-agent eval tests/evaluation/fixture/golden.yaml --report report.md \
            --min hit_rate=0.85 --min fact_rate=0.8 --min citation_rate=0.9 --min refusal_rate=0.75 \
            --max false_refusal_rate=0.15 --max error_rate=0
      - name: Show the report
        if: always() && hashFiles('report.md') != ''
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
