# Copy to .github/workflows/, and start it from the Actions tab with a task. The agent works in Auto mode: commands run
# in a sandbox without your secrets, and a call that needs more is denied. Its work is pushed as a branch to review.
# Set the repository variables SIMPLEX_HUB_RELEASE (the URL of the folder that holds a release's install.sh),
# MODEL_BASE_URL and MODEL_NAME, and the secret MODEL_API_KEY.
name: Agent task

on:
  workflow_dispatch:
    inputs:
      task:
        description: What the agent should do
        required: true

permissions:
  contents: write

jobs:
  agent:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    env:
      BRANCH: agent/${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v6
        with:
          # Only the step that pushes is given the token.
          persist-credentials: false
          fetch-depth: 0
      - name: Install the sandbox
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap apparmor-profiles
          sudo apparmor_parser -r /usr/share/apparmor/extra-profiles/bwrap-userns-restrict
      - name: Install simplex-hub
        env:
          RELEASE: ${{ vars.SIMPLEX_HUB_RELEASE }}
        run: |
          curl -fsSL "$RELEASE/install.sh" | sh -s -- --from "$RELEASE" --dir "$RUNNER_TEMP/bin"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Run the task
        env:
          TASK: ${{ inputs.task }}
          MODEL_BASE_URL: ${{ vars.MODEL_BASE_URL }}
          MODEL_NAME: ${{ vars.MODEL_NAME }}
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: |
          simplex-hub run --branch "$BRANCH" --confirm auto --base-url "$MODEL_BASE_URL" --model "$MODEL_NAME" \
            --timeout 1800 --no-stdin --json -- "$TASK" > "$RUNNER_TEMP/agent.jsonl"
      - name: Push the branch
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if git show-ref --quiet --verify "refs/heads/$BRANCH"; then
            git -c credential.helper='!gh auth git-credential' push origin "$BRANCH"
          else
            echo "The agent changed nothing."
          fi
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: agent-log
          path: ${{ runner.temp }}/agent.jsonl
