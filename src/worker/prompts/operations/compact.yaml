sections:
  - name: compact
    text: |
      Write a summary that will replace this whole conversation, including any earlier summary. Keep the user's
      goals and constraints, the decisions made, the files changed, exact names, paths and commands that still
      matter, and what remains to do. Leave out what is settled and no longer needed. Reply with the summary
      alone, in under 1,500 words. Call no tool.
