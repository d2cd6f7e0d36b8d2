/** A built-in worker that is started ahead of its session, and loads while a private hub does. */
export const STANDBY_FLAG = '--standby';

/** All that its standard input holds. With none, it ends. */
export type Assignment = {
  /** Those after `worker`. */
  args: string[];
  cwd: string;
  /** To add to its environment. */
  variables: Record<string, string>;
  /** The file that it appends its output to. */
  output: string;
};
