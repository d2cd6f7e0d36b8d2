import type { NetworkArguments } from '../../../../protocol/confinement.ts';
import { isOwnAddress, isPrivateAddress } from '../../../system/addresses.ts';
import type { CallVerdict } from '../../wire/confirm.ts';
import { type Destination, evidentAddresses, formatDestination, resolveAddresses } from './addresses.ts';

const MAX_DESTINATIONS = 256;
const MAX_OPEN_QUESTIONS = 16;

export type AskNetwork = (question: NetworkArguments, withdrawn: AbortSignal) => Promise<CallVerdict>;

/** `ports` are those of hubs on this machine, and `endpoints` where this worker reaches its own. */
export type HubAddresses = { ports: number[]; endpoints: Destination[] };

export type GateOptions = {
  command: string;
  ask: AskNetwork;
  hubs(): HubAddresses;
  /** Hears why each connection was refused. */
  onRefusal(note: string): void;
};

export class ConnectionRefusal extends Error {}

/** Decides where one command may connect. */
export class NetworkGate {
  readonly #options: GateOptions;
  readonly #answers = new Map<string, Promise<CallVerdict>>();
  readonly #closed = new AbortController();
  #open = 0;
  #waited = { ms: 0, since: 0 };

  constructor(options: GateOptions) {
    this.#options = options;
  }

  get isAsking(): boolean {
    return this.#open > 0;
  }

  /** How long the command has had a question open. */
  get waitedMs(): number {
    return this.#waited.ms + (this.isAsking ? Date.now() - this.#waited.since : 0);
  }

  /** For a process that outlasts a run: what was settled is asked anew. */
  forget(): void {
    if (!this.isAsking) this.#answers.clear();
  }

  /** Takes back the open questions. */
  close(): void {
    this.#closed.abort();
  }

  /**
   * The addresses that may be dialled, which are none for a name that does not resolve. A lookup carries a name to
   * whoever serves it, so the question comes first, and comes again if the name turns out to be private.
   */
  async admit(destination: Destination): Promise<string[]> {
    try {
      if (!evidentAddresses(destination.host)) {
        await this.#refuseHubs(destination, []);
        await this.#ask(destination, null);
      }
      const addresses = await resolveAddresses(destination.host);
      await this.#refuseHubs(destination, addresses);
      const inner = addresses.find(isPrivateAddress);
      await this.#ask(destination, inner ?? null);
      return inner && !evidentAddresses(destination.host) ? [inner] : addresses;
    } catch (error) {
      if (error instanceof ConnectionRefusal) this.#options.onRefusal(error.message);
      throw error;
    }
  }

  async #refuseHubs(destination: Destination, addresses: string[]): Promise<void> {
    const { ports, endpoints } = this.#options.hubs();
    const hosts = endpoints.filter(({ port }) => port === destination.port).map(({ host }) => host);
    const theirs = (await Promise.all(hosts.map(resolveAddresses))).flat();
    const isLocalPort = ports.includes(destination.port) || theirs.some(isOwnAddress);
    const isHub = (address: string): boolean => theirs.includes(address) || (isLocalPort && isOwnAddress(address));
    if (hosts.includes(destination.host) || addresses.some(isHub)) {
      throw refusal(destination, "that is a hub's own port, which is never allowed");
    }
  }

  async #ask(destination: Destination, private_address: string | null): Promise<void> {
    const key = `${formatDestination(destination)} ${private_address}`;
    let answer = this.#answers.get(key);
    if (!answer) {
      if (this.#answers.size >= MAX_DESTINATIONS || this.#open >= MAX_OPEN_QUESTIONS) {
        throw refusal(destination, 'this command has asked for too many hosts');
      }
      answer = this.#put({ ...destination, private_address, command: this.#options.command });
      this.#answers.set(key, answer);
    }
    const verdict = await answer;
    if (verdict.decision === 'denied') throw refusal(destination, `it was denied: ${verdict.reason}`);
    if (verdict.decision === 'cancelled') {
      this.#answers.delete(key);
      throw refusal(destination, 'the question was withdrawn before anyone answered');
    }
  }

  async #put(question: NetworkArguments): Promise<CallVerdict> {
    if (this.#open++ === 0) this.#waited.since = Date.now();
    try {
      return await this.#options.ask(question, this.#closed.signal);
    } finally {
      if (--this.#open === 0) this.#waited.ms += Date.now() - this.#waited.since;
    }
  }
}

function refusal(destination: Destination, why: string): ConnectionRefusal {
  return new ConnectionRefusal(
    `The connection to ${formatDestination(destination)} was refused: ${why.replace(/\.$/, '')}.`,
  );
}
