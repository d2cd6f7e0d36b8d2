import { type Browser, chromium, type Page } from 'playwright-core';
import { textPart } from '../../protocol/content.ts';
import { type Comparison, interleave, median, percentile } from './measure.ts';
import { type BenchHub, startHubProcess, TOKEN } from './servers.ts';
import { openSocket } from './traffic.ts';

const FOLDERS = 10;
const SECONDS = 6;
const DELTA_MS = 33;
/** After so many pieces of text, a worker makes a call. */
const DELTAS_A_STEP = 60;

type Load = { sessions: number; streaming: number };
type Sample = { frame: number; busy: number };

/** A worker that writes about 30 words a second and makes a call every two, until it is disposed of. */
async function stream(hub: BenchHub, id: string, offset: number): Promise<Disposable> {
  const socket = await openSocket((await hub.api.session.endpoints.query({ id })).events);
  const ids = { session_id: id, worker_id: id, request_id: 'q', run_id: 'r' };
  let [sequence, tick] = [0, offset];
  function emit(event: string, data: unknown): void {
    socket.send(
      JSON.stringify({ type: 'event', event, ...ids, sequence: event === 'model_delta' ? sequence : ++sequence, data }),
    );
  }
  emit('ready', { active: true, capabilities: [] });
  emit('run_started', {});
  const timer = setInterval(() => {
    if (++tick % DELTAS_A_STEP !== 0) return emit('model_delta', { text: `word${tick}${tick % 12 === 0 ? '.' : ''} ` });
    const call = { id: `c${tick}`, name: 'run_command', arguments: { command: `make step${tick}` } };
    emit('model_response', { content: [textPart(`Step ${tick} is next.`)], invokes: [call] });
    emit('tool_calls', [call]);
    emit('tool_results', [{ invoke_return: { query: call, output: textPart('ok') } }]);
  }, DELTA_MS);
  return {
    [Symbol.dispose]() {
      clearInterval(timer);
      socket.close();
    },
  };
}

/** Runs in the page: scrolls the overview at every frame, and gives the times between frames. */
const SCROLL = `new Promise((resolve) => {
  const scroller = document.querySelector('.page-scroll');
  const times = [];
  requestAnimationFrame(function frame(now) {
    times.push(now);
    scroller.scrollTop = ((now - times[0]) / ${SECONDS}) % 1000 * 5;
    if (now - times[0] < ${SECONDS * 1000}) requestAnimationFrame(frame);
    else resolve(times.slice(1).map((time, index) => time - times[index]));
  });
})`;

async function drawEveryRow(page: Page, count: number): Promise<void> {
  await page.locator('.task').first().waitFor();
  const more = page.locator('.stage-more');
  while ((await more.count()) > 0) await more.first().click();
  await page
    .locator('.task')
    .nth(count - 1)
    .waitFor();
}

async function watch(browser: Browser, { sessions, streaming }: Load): Promise<Sample> {
  await using hub = await startHubProcess();
  using workers = new DisposableStack();
  for (let index = 0; index < sessions; index++) {
    const id = `s${index}`;
    await hub.api.session.create.mutate({ id, spec: { workspace: `/srv/project${index % FOLDERS}` } });
    await hub.api.session.update.mutate({ id, title: `Task ${index}, with a title of the usual length` });
    if (index >= sessions - streaming) workers.use(await stream(hub, id, index));
  }
  await using context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  const page = await context.newPage();
  await page.goto(`http://127.0.0.1:${hub.port}/?token=${TOKEN}`);
  await drawEveryRow(page, sessions);
  await page
    .getByText(/word\d+/)
    .first()
    .waitFor();

  const devtools = await context.newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const busySeconds = async (): Promise<number> =>
    (await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration')?.value ?? 0;
  const before = await busySeconds();
  const frames = await page.evaluate<number[]>(SCROLL);
  return { frame: percentile(frames, 0.95), busy: (1000 * ((await busySeconds()) - before)) / frames.length };
}

export async function overview(): Promise<Comparison[]> {
  await using browser = await chromium.launch({
    executablePath: Bun.which('chromium') ?? 'chromium',
    args: ['--disable-background-networking', '--disable-component-update', '--disable-sync'],
  });
  const { many, few } = await interleave(3, {
    many: () => watch(browser, { sessions: 500, streaming: 50 }),
    few: () => watch(browser, { sessions: 20, streaming: 1 }),
  });
  const of = (field: keyof Sample): Omit<Comparison, 'name'> => ({
    unit: 'ms',
    ours: median(many.map((sample) => sample[field])),
    theirs: median(few.map((sample) => sample[field])),
    against: '20 sessions, 1 streaming',
  });
  return [
    {
      name: 'Scrolling the overview of 500 sessions, 50 streaming: p95 frame',
      ...of('frame'),
      atMost: 1.5,
      floor: 1.25,
    },
    { name: "The same: the page's main thread, for each frame", ...of('busy') },
  ];
}
