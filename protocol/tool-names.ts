/** Apart from their features' schemas, so that the transcript can be read without loading zod. */

/** The name of the call that stands for an agent's questions in logs, rules and the audit trail. */
export const QUESTION_TOOL = 'ask_questions';
/** The call by which a worker asks to start a server that a repository names. Only a person approves it. */
export const MCP_SERVER_TOOL = 'mcp_server';
