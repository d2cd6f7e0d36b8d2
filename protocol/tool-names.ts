/** Apart from their features' schemas, so that the transcript can be read without loading zod. */

/** The name of the call that stands for an agent's questions in logs, rules and the audit trail. */
export const QUESTION_TOOL = 'ask_questions';
/** The call by which a worker asks to start a server that a repository names. Only a person approves it. */
export const MCP_SERVER_TOOL = 'mcp_server';
/** The call by which a worker asks that another agent may obey a repository's hooks and plugins. */
export const AGENT_SETTINGS_TOOL = 'agent_settings';
/** They are about what a repository names. A person's yes is remembered, and no result follows. */
export const TRUST_TOOLS = [MCP_SERVER_TOOL, AGENT_SETTINGS_TOOL];
