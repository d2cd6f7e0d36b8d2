import type { Approval } from '../../../protocol/approvals.ts';
import type { Redactor } from '../access/redactor.ts';
import type { Approvals } from '../approvals/approvals.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { type Channel, type Channels, isForPeople } from './channels.ts';
import { watchEndings } from './endings.ts';
import { answeredNotice, approvalNotice, endingNotice, type Notice, withDetailIf } from './notice.ts';
import type { Outbox } from './outbox.ts';
import type { Presence } from './presence.ts';

/** What a script answers within this time, as `send --confirm` does, is put to no person. */
const GRACE_MS = 1000;

export type NotifierOptions = {
  sessions: Sessions;
  approvals: Approvals;
  channels: Channels;
  outbox: Outbox;
  presence: Presence;
  redactor: Redactor;
};

/** A notice, and the channels that have not been told, because it is too early or somebody is looking. */
type Withheld = { notice: Notice; from: string[]; isEarly: boolean };

/** Decides who is told what, and when. */
export class Notifier {
  /** By id, every open approval that has been considered. */
  readonly #approvals = new Map<string, Withheld | null>();
  /** Of the last hub's approvals, those that their workers have yet to ask again. */
  #inherited: string[] = [];
  /** Each task's last ending. `isUnseen` once it turns out that the page had nobody in front of it. */
  readonly #endings = new Map<SessionState, Withheld & { isUnseen: boolean }>();

  constructor(private readonly options: NotifierOptions) {}

  start(): void {
    const { sessions, approvals, presence } = this.options;
    watchEndings(sessions, (task, ending) => {
      const withheld = this.#announce(endingNotice(task, ending), { isEarly: false });
      if (withheld.from.length > 0) this.#endings.set(task, { ...withheld, isUnseen: false });
      else this.#endings.delete(task);
    });
    sessions.on('removed', (session) => this.#endings.delete(session));
    approvals.changed.listen(() => this.#followApprovals());
    presence.lookEnded.listen(() => this.#release());
    this.#inherited = approvals.inherited.ids;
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
    const before = [...this.#approvals.keys(), ...this.#inherited];
    this.#inherited = approvals.inherited.ids;
    const closed = before.filter((id) => !open.has(id) && !this.#inherited.includes(id));
    for (const id of closed) this.#approvals.delete(id);
    for (const approval of open.values()) {
      if (approval.state === 'pending' && !this.#approvals.has(approval.id)) this.#consider(approval);
    }
    if (closed.length > 0) this.#takeBackAnswered();
  }

  #consider(approval: Approval): void {
    const task = this.options.sessions.find(approval.family[0] ?? approval.sessionId);
    // Secrets go first, so that none is cut in half and missed. What is left of such a call is not the whole.
    const shown = this.options.redactor.redact(approval);
    const notice = task && approvalNotice(task, shown);
    if (notice?.approval && !Bun.deepEquals(shown.call, approval.call)) notice.approval.isWhole = false;
    const withheld = notice ? this.#announce(notice, { isEarly: true }) : null;
    this.#approvals.set(approval.id, withheld);
    setTimeout(() => {
      if (!withheld || !this.#approvals.has(approval.id)) return;
      withheld.isEarly = false;
      this.#tell(withheld);
    }, GRACE_MS).unref();
  }

  #takeBackAnswered(): void {
    const { channels, outbox } = this.options;
    const isAnswered = (id: string): boolean => !this.#approvals.has(id) && !this.#inherited.includes(id);
    // A receiver that is back must not call a person to what no longer waits. A program hears everything.
    for (const { id } of channels.webhooks().filter(isForPeople)) {
      outbox.withdraw(id, ({ approval }) => approval !== null && isAnswered(approval.id));
    }
    for (const { id, kind, showing } of channels.all()) {
      const answered = showing.filter(isAnswered);
      if (answered.length === 0) continue;
      channels.note(id, { showing: showing.filter((approvalId) => !answered.includes(approvalId)) });
      if (kind !== 'device') continue;
      outbox.withdraw(id, ({ approval }) => approval !== null && answered.includes(approval.id));
      for (const approvalId of answered) outbox.add(id, answeredNotice(approvalId));
    }
  }

  /** An approval that is still open when the last look ends was left unanswered, so it is sent after all. */
  #release(): void {
    const unseen = [...this.#endings.values()].filter(({ isUnseen }) => isUnseen);
    for (const withheld of [...this.#approvals.values(), ...unseen]) {
      if (withheld) this.#tell(withheld);
    }
  }

  #announce(notice: Notice, { isEarly }: { isEarly: boolean }): Withheld {
    const wanting = this.options.channels.all().filter(({ events }) => events.some((event) => event === notice.event));
    const withheld = { notice, from: wanting.map(({ id }) => id), isEarly };
    this.#tell(withheld);
    return withheld;
  }

  /** Tells those that can be told now, and leaves the others in `from`. */
  #tell(withheld: Withheld): void {
    const { channels, presence } = this.options;
    const { notice, from, isEarly } = withheld;
    const mustWait = (channel: Channel): boolean =>
      isForPeople(channel) && (isEarly || presence.silences(channel, notice.session?.id ?? ''));
    withheld.from = [];
    for (const channel of from.flatMap((id) => channels.find(id) ?? [])) {
      if (mustWait(channel)) withheld.from.push(channel.id);
      else this.#send(channel, notice);
    }
  }

  #send(channel: Channel, notice: Notice): void {
    const { channels, outbox, redactor } = this.options;
    // The last hub has told it.
    if (notice.approval && channel.showing.includes(notice.approval.id)) return;
    outbox.add(channel.id, redactor.redact(withDetailIf(channel.details, notice)));
    if (notice.approval) {
      channels.note(channel.id, { showing: [...channel.showing, notice.approval.id] });
    }
  }
}
