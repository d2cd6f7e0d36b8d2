import type { Approval } from '../../../protocol/approvals.ts';
import type { Redactor } from '../access/redactor.ts';
import type { Approvals } from '../approvals/approvals.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Channel, Channels } from './channels.ts';
import { watchEndings } from './endings.ts';
import { answeredNotice, approvalNotice, endingNotice, type Notice, withDetailIf } from './notice.ts';
import type { Outbox } from './outbox.ts';
import type { Presence } from './presence.ts';

export type NotifierOptions = {
  sessions: Sessions;
  approvals: Approvals;
  channels: Channels;
  outbox: Outbox;
  presence: Presence;
  redactor: Redactor;
};

/** A notice, and the channels that were not told because somebody was looking. */
type Withheld = { notice: Notice; from: string[] };

/** Decides who is told what, and when. */
export class Notifier {
  /** By id, every open approval that has been considered. */
  readonly #approvals = new Map<string, Withheld | null>();
  /** Each task's last ending. `isUnseen` once it turns out that the page had nobody in front of it. */
  readonly #endings = new Map<SessionState, Withheld & { isUnseen: boolean }>();

  constructor(private readonly options: NotifierOptions) {}

  start(): void {
    const { sessions, approvals, presence } = this.options;
    watchEndings(sessions, (task, ending) => {
      const withheld = this.#announce(endingNotice(task, ending));
      if (withheld.from.length > 0) this.#endings.set(task, { ...withheld, isUnseen: false });
      else this.#endings.delete(task);
    });
    sessions.on('removed', (session) => this.#endings.delete(session));
    approvals.changed.listen(() => this.#followApprovals());
    presence.lookEnded.listen(() => this.#release());
    // No approval outlasts a hub. One that its worker asks again is a new one.
    this.#takeBackAnswered();
  }

  /** A page that showed the task says that nobody has touched it for this long. */
  unattended(task: SessionState, idleMs: number): void {
    const ending = this.#endings.get(task);
    if (ending && ending.notice.at >= Date.now() - idleMs) ending.isUnseen = true;
  }

  #followApprovals(): void {
    const { approvals, channels } = this.options;
    if (this.#approvals.size === 0 && channels.all().length === 0) return;
    const open = new Map(approvals.list().map((approval) => [approval.id, approval]));
    const closed = [...this.#approvals.keys()].filter((id) => !open.has(id));
    for (const id of closed) this.#approvals.delete(id);
    if (closed.length > 0) this.#takeBackAnswered();
    for (const approval of open.values()) {
      if (approval.state === 'pending' && !this.#approvals.has(approval.id)) this.#consider(approval);
    }
  }

  #consider(approval: Approval): void {
    const task = this.options.sessions.find(approval.family[0] ?? approval.sessionId);
    // Secrets go first, so that none is cut in half and missed. What is left of such a call is not the whole.
    const shown = this.options.redactor.redact(approval);
    const notice = task && approvalNotice(task, shown);
    if (notice?.approval && !Bun.deepEquals(shown.call, approval.call)) notice.approval.isWhole = false;
    this.#approvals.set(approval.id, notice ? this.#announce(notice) : null);
  }

  #takeBackAnswered(): void {
    const { channels, outbox } = this.options;
    for (const { id, showing } of channels.devices()) {
      const answered = showing.filter((approvalId) => !this.#approvals.has(approvalId));
      if (answered.length === 0) continue;
      outbox.withdraw(id, ({ approval }) => approval !== null && answered.includes(approval.id));
      for (const approvalId of answered) outbox.add(id, answeredNotice(approvalId));
      channels.note(id, { showing: showing.filter((approvalId) => !answered.includes(approvalId)) });
    }
  }

  /** An approval that is still open when the last look ends was left unanswered, so it is sent after all. */
  #release(): void {
    const unseen = [...this.#endings.values()].filter(({ isUnseen }) => isUnseen);
    for (const withheld of [...this.#approvals.values(), ...unseen]) {
      if (withheld) withheld.from = this.#tell(withheld.notice, withheld.from);
    }
  }

  #announce(notice: Notice): Withheld {
    const wanting = this.options.channels.all().filter(({ events }) => events.some((event) => event === notice.event));
    const ids = wanting.map(({ id }) => id);
    return { notice, from: this.#tell(notice, ids) };
  }

  /** Returns the channels that are silenced for now. */
  #tell(notice: Notice, channelIds: string[]): string[] {
    const { channels, presence } = this.options;
    const all = channelIds.flatMap((id) => channels.find(id) ?? []);
    const silenced = all.filter((channel) => presence.silences(channel, notice.session?.id ?? ''));
    for (const channel of all) if (!silenced.includes(channel)) this.#send(channel, notice);
    return silenced.map(({ id }) => id);
  }

  #send(channel: Channel, notice: Notice): void {
    const { channels, outbox, redactor } = this.options;
    outbox.add(channel.id, redactor.redact(withDetailIf(channel.details, notice)));
    if (channel.kind === 'device' && notice.approval) {
      channels.note(channel.id, { showing: [...channel.showing, notice.approval.id] });
    }
  }
}
