sections:
  - name: auto_compact
    text: |
      The context is nearly full and the task is unfinished. Write the summary from which you will resume: it
      replaces this whole conversation, including any earlier summary. Give the user's request and constraints in
      their own words, what is done and checked, the files changed, the processes and subagents still running with
      their IDs, the calls that were denied, and the next steps. Reply with the summary alone, in under 1,500 words.
      Call no tool.
