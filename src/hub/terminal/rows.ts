import type { Database } from 'bun:sqlite';
import type { Terminal } from '../../../protocol/terminal.ts';
import type { TmuxAddress } from './tmux.ts';

export type TerminalRecord = Pick<Terminal, 'id' | 'name' | 'command' | 'createdAt' | 'windowId'>;

/** One tmux server and its terminals. It outlasts a deleted session until the server is known to be gone. */
export type ServerRecord = TmuxAddress & { sessionId: string; sessionKey: number; terminals: TerminalRecord[] };

export class ServerRows {
  constructor(private readonly db: Database) {}

  all(): ServerRecord[] {
    const rows = this.db.query<{ record: string }, []>('SELECT record FROM tmux_servers').all();
    return rows.map(({ record }) => JSON.parse(record));
  }

  save(record: ServerRecord): void {
    this.db.query('INSERT OR REPLACE INTO tmux_servers VALUES (?, ?)').run(record.label, JSON.stringify(record));
  }

  delete(label: string): void {
    this.db.query('DELETE FROM tmux_servers WHERE label = ?').run(label);
  }
}
