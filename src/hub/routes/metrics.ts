import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { LinkStats } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import type { Approvals } from '../approvals/approvals.ts';
import type { Accounts } from '../runs/accounts.ts';
import type { Log } from '../sessions/log.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { Writer } from '../store/writer.ts';

export type MetricSources = {
  sessions: Sessions;
  approvals: Approvals;
  writer: Writer;
  settings: Settings;
  log: Log;
  accounts: Accounts;
};

type Metric = [name: string, help: string, value: number];

function collect({ sessions, approvals, writer, settings, log, accounts }: MetricSources): Metric[] {
  const all = sessions.all();
  const running = sessions.inUse().filter(({ record }) => isAlive(record.process));
  const count = (test: (session: (typeof all)[number]) => unknown): number => all.filter(test).length;
  const sum = (name: keyof LinkStats): number => all.reduce((total, { progress }) => total + progress.stats[name], 0);
  const size = (name: string): number => statSync(join(settings.dataDir, name), { throwIfNoEntry: false })?.size ?? 0;
  const { user, system } = process.cpuUsage();
  return [
    ['simplex_sessions', 'Sessions, subagents included.', all.length],
    ['simplex_workers_running', 'Worker processes under supervision.', running.length],
    ['simplex_workers_connected', 'Workers with an open event socket.', count(({ live }) => live.connected)],
    ['simplex_runs_active', 'Runs under way.', count(({ live }) => live.activeRunId)],
    ['simplex_approvals_open', 'Prompts waiting for a decision.', approvals.list().length],
    ['simplex_event_gaps', 'Sequence gaps in the existing sessions.', sum('gaps')],
    ['simplex_event_duplicates', 'Duplicate events dropped in the existing sessions.', sum('duplicates')],
    ['simplex_protocol_errors', 'Malformed worker messages in the existing sessions.', sum('protocolErrors')],
    ['simplex_cost_usd_total', 'US dollars spent on models whose price is known.', accounts.total.usd ?? 0],
    ['simplex_entries_total', 'Log entries ever written.', log.cursor],
    ['simplex_commits_total', 'Database transactions since this hub started.', writer.commits],
    ['simplex_storage_failing', '1 while the database refuses writes.', writer.failure === null ? 0 : 1],
    ['simplex_database_bytes', 'Size of the database and its write-ahead log.', size('hub.db') + size('hub.db-wal')],
    ['process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss()],
    ['process_cpu_seconds_total', 'User and system CPU time.', (user + system) / 1e6],
    ['process_start_time_seconds', 'When the hub started, in Unix time.', performance.timeOrigin / 1000],
  ];
}

/** Prometheus text. No metric has a label, so their number does not grow with the sessions. */
export function metricsText(services: MetricSources): string {
  const lines = collect(services).flatMap(([name, help, value]) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}`,
    `${name} ${value}`,
  ]);
  return lines.join('\n');
}
