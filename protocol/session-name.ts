/** What a person calls a session. A subagent goes by the start of its UUID. */
export function sessionName(id: string): string {
  return id.replace(/^subagent-([0-9a-f]{8})-[0-9a-f-]{27}$/, 'Subagent $1');
}
