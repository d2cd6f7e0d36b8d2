export type CommandEntry = {
  summary: string;
  /** `main` parses its own arguments and resolves with the exit code. */
  load: () => Promise<{ main: (args: string[]) => Promise<number> }>;
};

/** A command's modules load only when it runs, which keeps start-up fast. */
export const COMMANDS: Record<string, CommandEntry> = {
  serve: { summary: 'Run the hub (the default)', load: () => import('./serve.ts') },
  run: { summary: 'Run one prompt in a private hub and print the answer', load: () => import('./run/start.ts') },
  url: { summary: "Print the running hub's panel address, with its token", load: () => import('./url.ts') },
  token: { summary: 'Make, list and revoke named tokens', load: () => import('./access/token.ts') },
  sessions: { summary: "List the running hub's sessions", load: () => import('./operate/sessions.ts') },
  send: { summary: 'Send a prompt to a session and print the answer', load: () => import('./operate/send.ts') },
  wait: { summary: "Wait for a session's messages and print the answer", load: () => import('./operate/wait.ts') },
  cancel: { summary: 'Cancel a run, or withdraw waiting messages', load: () => import('./operate/cancel.ts') },
  compact: { summary: "Shorten a session's conversation to a summary", load: () => import('./operate/compact.ts') },
  changes: { summary: 'Show what a session has changed', load: () => import('./review/changes.ts') },
  undo: { summary: "Take a session's files back to a checkpoint", load: () => import('./review/undo.ts') },
  land: { summary: "Check a session's work and put it on its base branch", load: () => import('./review/land.ts') },
  update: {
    summary: 'Merge the base into a checkout, and hand the agent what failed',
    load: () => import('./review/update.ts'),
  },
  push: { summary: "Push a session's branch, or open a pull request", load: () => import('./review/push.ts') },
  try: { summary: 'Give one task to several agents or models, and compare', load: () => import('./tries/try.ts') },
  tries: {
    summary: 'Compare the tries of a task, land one and discard the rest',
    load: () => import('./tries/tries.ts'),
  },
  stop: { summary: "Stop a session's worker and hold its queue", load: () => import('./operate/stop.ts') },
  rm: { summary: 'Delete sessions', load: () => import('./operate/remove.ts') },
  events: { summary: "Print or follow a session's log", load: () => import('./operate/events.ts') },
  approvals: { summary: 'List the calls that wait for a decision', load: () => import('./operate/approvals.ts') },
  approve: { summary: 'Approve waiting calls', load: async () => (await import('./operate/decide.ts')).approve },
  deny: { summary: 'Deny waiting calls', load: async () => (await import('./operate/decide.ts')).deny },
  answer: { summary: "Answer an agent's questions", load: () => import('./operate/answer.ts') },
  export: {
    summary: 'Print a session as Markdown or JSON Lines, or the audit trail',
    load: () => import('./export.ts'),
  },
  backup: { summary: 'Save sessions, settings and keys to a file', load: () => import('./backup.ts') },
  models: { summary: "List a provider's models, or try one", load: () => import('./models.ts') },
  doctor: { summary: 'Check the settings and this machine', load: () => import('./doctor/main.ts') },
  completions: { summary: 'Print completions for bash, zsh or fish', load: () => import('./completions.ts') },
  worker: { summary: 'Run the built-in worker for one session', load: () => import('./worker.ts') },
  'install-worker': { summary: 'Install the C++ worker from its releases', load: () => import('./install-worker.ts') },
};
