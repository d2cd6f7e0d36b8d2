sections:
  - name: auto_compact_continue
    text: |
      The conversation was compacted into the summary above. Resume the task from it without repeating finished
      work. If nothing remains, give the final answer.
