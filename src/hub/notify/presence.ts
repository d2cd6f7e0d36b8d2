import { grants } from '../../../protocol/scopes.ts';
import { Signal } from '../../system/signal.ts';
import type { Holder } from '../access/holder.ts';
import type { Channel } from './channels.ts';

/** A look lingers, so that a reload or a glance at another window sets nothing off. */
const LINGER_MS = 2000;

/** Who is looking at which task. A look lasts as long as a subscription, so it ends with a page that dies. */
export class Presence {
  readonly lookEnded = new Signal();
  readonly #looks = new Set<{ taskId: string; holder: Holder }>();

  /** Returns the function that ends it. */
  look(taskId: string, holder: Holder): () => void {
    const look = { taskId, holder };
    this.#looks.add(look);
    return () => {
      setTimeout(() => {
        this.#looks.delete(look);
        this.lookEnded.notify();
      }, LINGER_MS).unref();
    };
  }

  /** One who could answer silences every channel. Any other token silences only its own devices. */
  silences(channel: Channel, taskId: string): boolean {
    const isOwn = ({ id }: Holder): boolean => channel.kind === 'device' && channel.tokenId === id;
    return [...this.#looks].some(
      (look) => look.taskId === taskId && (grants(look.holder.scope, 'approve') || isOwn(look.holder)),
    );
  }
}
