export type CommandEntry = {
  summary: string;
  /** `main` parses its own arguments and resolves with the exit code. */
  load: () => Promise<{ main: (args: string[]) => Promise<number> }>;
};

/** A command's modules load only when it runs, which keeps start-up fast. */
export const COMMANDS: Record<string, CommandEntry> = {
  'install-worker': { summary: 'Install the C++ worker from its releases', load: () => import('./install-worker.ts') },
};
