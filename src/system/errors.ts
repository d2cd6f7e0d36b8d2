export type ErrorCode =
  | 'invalid_arguments'
  | 'invalid_session'
  | 'invalid_configuration'
  | 'unknown_session'
  | 'not_found'
  | 'session_exists'
  | 'session_busy'
  | 'cleanup_pending'
  | 'conflict'
  | 'headless_restricted'
  | 'disconnected'
  | 'unsupported_operation'
  | 'start_failed'
  | 'query_failed'
  | 'limit_exceeded'
  | 'storage_error'
  | 'unavailable';

/** A failure that the caller can act on. The message says what happened and what to do. */
export class HubError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The `code` of a system error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}
