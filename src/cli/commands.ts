export type CommandEntry = {
  summary: string;
  /** `main` parses its own arguments and resolves with the exit code. */
  load: () => Promise<{ main: (args: string[]) => Promise<number> }>;
};

/** A command's modules load only when it runs, which keeps start-up fast. */
export const COMMANDS: Record<string, CommandEntry> = {
  serve: { summary: 'Run the hub (the default)', load: () => import('./serve.ts') },
  run: { summary: 'Run one prompt in a private hub and print the answer', load: () => import('./run/main.ts') },
  url: { summary: "Print the running hub's panel address, with its token", load: () => import('./url.ts') },
  worker: { summary: 'Run the built-in worker for one session', load: () => import('./worker.ts') },
  'install-worker': { summary: 'Install the C++ worker from its releases', load: () => import('./install-worker.ts') },
};
