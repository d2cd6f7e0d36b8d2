/** One of the agents that the hub knows, as the hub's machine has it. */
export type AgentState = {
  name: string;
  command: string[];
  state: 'ready' | 'not-installed' | 'not-signed-in';
  /** A command line that installs it. */
  install: string;
  login: string[];
  /** The variables that may hold a key in place of a login. */
  keyNames: string[];
};
