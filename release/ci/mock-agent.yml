# Copy to .github/workflows/. Runs an agent against the scripted model: no key, no cost, the same steps every time.
# Set the repository variable SIMPLEX_HUB_RELEASE to the URL of the folder that holds a release's install.sh.
name: Agent smoke test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install simplex-hub
        env:
          RELEASE: ${{ vars.SIMPLEX_HUB_RELEASE }}
        run: |
          curl -fsSL "$RELEASE/install.sh" | sh -s -- --from "$RELEASE" --dir "$RUNNER_TEMP/bin"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Run a prompt
        run: simplex-hub run --mock --confirm approve --timeout 120 --json "Check the workspace" > agent.jsonl
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: agent-log
          path: agent.jsonl
