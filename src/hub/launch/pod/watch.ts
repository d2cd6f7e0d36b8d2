/** One list and one watch tell the hub of all its pods in a namespace. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { z } from 'zod';
import { parseJson } from '../../../../protocol/json.ts';
import { linesOf } from '../../../system/lines.ts';
import type { ClaimRecord } from '../../sessions/pod-record.ts';
import { tether } from '../process/tether.ts';
import { clusterErrorOf, getObject, kubectlArgv, pathIn } from './kubectl.ts';
import { HUB_LABEL } from './names.ts';
import { explainFailure, type Pod, podSchema } from './sighting.ts';

/** The server ends a watch after this long, so one that lasts longer has lost its connection. */
const WATCH_SECONDS = 300;
const RETRY_MS = { first: 500, most: 5000 };
const HINTS_MS = 5000;
/** A watch that nobody has asked for this long has no pods left to tell of. */
const IDLE_MS = 60_000;
const ROUTINE_EVENTS = ['Scheduled', 'FailedScheduling', 'Pulled', 'Created', 'Started', 'Killing'];

const versioned = z.object({ resourceVersion: z.string() });
const listSchema = z.object({ metadata: versioned, items: z.array(podSchema) });
const changeSchema = z.union([
  z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED']), object: podSchema }),
  z.object({ type: z.literal('BOOKMARK'), object: z.object({ metadata: versioned }) }),
]);
const eventsSchema = z.object({
  items: z.array(
    z.object({
      involvedObject: z.object({ kind: z.string(), name: z.string(), uid: z.string() }).partial(),
      message: z.string().default(''),
      lastTimestamp: z.string().nullish(),
    }),
  ),
});

type Scope = Pick<ClaimRecord, 'cluster' | 'hub'>;

export class PodWatch {
  /** Why nothing is known now; `''` until the first answer, and `null` while the watch is current. */
  outage: string | null = '';
  readonly #ended = new AbortController();
  #pods = new Map<string, Pod>();
  /** How each pod that is gone was last seen, until someone has asked. */
  readonly #departed = new Map<string, Pod>();
  #hints = new Map<string, string>();
  #hintsDueAt = 0;
  #askedAt = Date.now();

  constructor(
    private readonly scope: Scope,
    private readonly onChange: (name: string) => void,
  ) {
    void this.#follow();
  }

  get hasEnded(): boolean {
    return this.#ended.signal.aborted;
  }

  find(name: string): Pod | null {
    this.#askedAt = Date.now();
    return this.#pods.get(name) ?? null;
  }

  takeDeparted(name: string): Pod | null {
    const pod = this.#departed.get(name) ?? null;
    this.#departed.delete(name);
    return pod;
  }

  /** The latest event of a pod that is slow to start, or of its claim. One request now and then serves all pods. */
  hintFor({ metadata, spec }: Pod): string {
    if (Date.now() >= this.#hintsDueAt) void this.#readHints();
    return this.#hints.get(spec.nodeName ? metadata.uid : metadata.name) ?? '';
  }

  close(): void {
    this.#ended.abort();
  }

  async #readHints(): Promise<void> {
    this.#hintsDueAt = Number.POSITIVE_INFINITY;
    const query = { fieldSelector: ROUTINE_EVENTS.map((reason) => `reason!=${reason}`).join(','), limit: '500' };
    // Without events there is still the pod's own status.
    const events = await getObject(this.scope.cluster, 'events', eventsSchema, query).catch(() => null);
    const inOrder = (events?.items ?? []).toSorted((a, b) =>
      (a.lastTimestamp ?? '').localeCompare(b.lastTimestamp ?? ''),
    );
    this.#hints = new Map(
      inOrder.map(({ involvedObject: { kind, name = '', uid = '' }, message }) => [
        kind === 'Pod' ? uid : name,
        message,
      ]),
    );
    this.#hintsDueAt = Date.now() + HINTS_MS;
  }

  async #follow(): Promise<void> {
    const { signal } = this.#ended;
    const idle = setInterval(() => Date.now() - this.#askedAt > IDLE_MS && this.close(), IDLE_MS).unref();
    let version: string | null = null;
    for (let waitMs = RETRY_MS.first; !signal.aborted; ) {
      try {
        version = await this.#stream(version ?? (await this.#list()));
        waitMs = RETRY_MS.first;
      } catch (error) {
        this.outage = explainFailure(error, this.scope.cluster);
        version = null;
        waitMs = Math.min(2 * waitMs, RETRY_MS.most);
      }
      await pause(waitMs, null, { ref: false });
    }
    clearInterval(idle);
  }

  get #selector(): { labelSelector: string } {
    return { labelSelector: `${HUB_LABEL}=${this.scope.hub}` };
  }

  async #list(): Promise<string> {
    const list = await getObject(this.scope.cluster, 'pods', listSchema, this.#selector);
    if (!list) throw clusterErrorOf('what answers there is no Kubernetes API');
    const known = [...this.#pods.keys()];
    this.#pods = new Map(list.items.map((pod) => [pod.metadata.name, pod]));
    this.outage = null;
    for (const name of this.#pods.keys()) this.#departed.delete(name);
    for (const name of new Set([...known, ...this.#pods.keys()])) this.onChange(name);
    return list.metadata.resourceVersion;
  }

  /** Resolves with the version from which to go on, or `null` if the server no longer has it. */
  async #stream(from: string): Promise<string | null> {
    const { cluster } = this.scope;
    const query = {
      watch: '1',
      allowWatchBookmarks: 'true',
      resourceVersion: from,
      timeoutSeconds: `${WATCH_SECONDS}`,
    };
    const [program = '', ...args] = kubectlArgv(cluster, [
      'get',
      '--raw',
      pathIn(cluster, 'pods', { ...this.#selector, ...query }),
    ]);
    const signal = AbortSignal.any([this.#ended.signal, AbortSignal.timeout((WATCH_SECONDS + 30) * 1000)]);
    const child = spawn(program, args, {
      stdio: ['ignore', 'pipe', 'pipe'],
      signal,
      killSignal: 'SIGKILL',
      detached: true,
    });
    const untether = child.pid === undefined ? undefined : tether('kill "$0"', [`${child.pid}`], {});
    let version: string | null = from;
    const read = async (): Promise<void> => {
      for await (const line of linesOf(child.stdout)) {
        if (version !== null) version = this.#take(line);
        if (version === null) child.kill();
      }
    };
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close'), read()]).finally(untether);
    if (version === null || code === 0) return version;
    throw clusterErrorOf(stderr || 'the watch was cut off');
  }

  #take(line: string): string | null {
    const change = changeSchema.safeParse(parseJson(line)).data;
    if (!change) return null;
    if (change.type !== 'BOOKMARK') {
      const { name } = change.object.metadata;
      this.#pods.delete(name);
      this.#departed.delete(name);
      (change.type === 'DELETED' ? this.#departed : this.#pods).set(name, change.object);
      this.onChange(name);
    }
    return change.object.metadata.resourceVersion;
  }
}

/** A watch for each namespace in which the hub has pods, for as long as it has. */
export class PodWatches {
  readonly #watches = new Map<string, PodWatch>();

  constructor(private readonly onChange: (name: string) => void) {}

  of({ cluster, hub }: Scope): PodWatch {
    const key = JSON.stringify([cluster.context, cluster.namespace, hub]);
    const known = this.#watches.get(key);
    const watch = known && !known.hasEnded ? known : new PodWatch({ cluster, hub }, this.onChange);
    this.#watches.set(key, watch);
    return watch;
  }

  close(): void {
    for (const watch of this.#watches.values()) watch.close();
  }
}
