import { revealHidden } from '../../protocol/text.ts';

export const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
export type Logger = Record<'debug' | 'info' | 'warn' | 'error', (message: string) => void>;

/** One line per message, whatever a peer put in it. */
export function createLogger(level: LogLevel, write: (line: string) => void): Logger {
  const at = (name: keyof Logger) => (message: string) => {
    if (LOG_LEVELS.indexOf(name) < LOG_LEVELS.indexOf(level)) return;
    write(`${new Date().toISOString()} ${name.padEnd(5)} ${revealHidden(message).replaceAll('\n', ' | ')}\n`);
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
