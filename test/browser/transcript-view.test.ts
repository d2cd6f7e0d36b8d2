import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { ACROSS_RESTARTS, button, panelUrl, usePanel, waitingMessages } from '../support/panel.ts';
import { commandCall, ScriptedWorker, textContent } from '../support/scripted-worker.ts';
import { begin, conversation, expectText, playMessyConversation, propose } from './transcript-script.ts';

const panel = usePanel();
/** Tall enough that the list draws every row. */
const TALL = { viewport: { width: 1100, height: 4200 } };

async function openSession(id, options = TALL) {
  const worker = await ScriptedWorker.create(panel.hub, id);
  const page = await panel.open(`#/s/${id}`, options);
  await page.getByText('No messages yet').waitFor();
  return { worker, page, log: conversation(page) };
}

async function openCard(log, name) {
  const line = log.getByRole('button', { name });
  await line.click();
  return line.locator('..');
}

test('a messy conversation shows each thing as what it is, accessibly and at both widths', async () => {
  const { worker, page, log } = await openSession('messy', {
    ...TALL,
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  await playMessyConversation(panel.hub, worker);

  const command = await openCard(log, /^Run npm test.* 1\.8 s Exit 1$/);
  await expect
    .poll(() => command.locator('pre').allTextContents())
    .toEqual([
      expect.stringContaining('npm test -- --reporter=dot retry'),
      'FAIL retry.test.ts\n  expected 250, got 500',
      'npm error Test failed.',
    ]);
  await expectText(command, 'Approved by the operator.');
  await button(command, 'Show raw result').click();
  await expectText(command, '[[pid]]: 5120');

  const edit = await openCard(log, /^Edit src\/net\/retry\.ts \+2 −1/);
  expect(await edit.locator('[data-line=removed]').allTextContents()).toEqual([
    '  return BASE_MS * 2 ** (attempt + 1);',
  ]);
  await expectText(await openCard(log, /^apply_patch Patch the changelog/), '17 unchanged lines');
  await expectText(
    await openCard(log, 'Run rm -rf build⟨U+202E⟩/tmp Denied'),
    'Denied by the operator: “Not that folder”',
  );
  await expectText(await openCard(log, 'Run sleep 100 No result'), 'may or may not have run');
  await expectText(await openCard(log, /^Context compacted/), 'Fixed backoff.');
  await expectText(await openCard(log, /^Reasoning/), 'then read <retry.ts>.');
  for (const line of ['2 events never arrived', 'Unknown event “weather_report”', 'retry 1 of 3'])
    await expectText(log, line);
  await expectText(log, 'HTTP 503 from the provider');

  await log.locator('.hljs-keyword', { hasText: 'export' }).waitFor();
  await button(log, 'Copy code').last().click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe('npm test -- retry');

  await expectAccessible(page);
  await page.setViewportSize(PHONE);
  await expect.poll(() => log.evaluate((element) => element.scrollWidth - element.clientWidth)).toBe(0);

  await page.setViewportSize(TALL.viewport);
  await button(log, 'Continue run').click();
  worker.admit(await worker.next('continue'));
  await button(log, 'Continue run').waitFor({ state: 'detached' });
  await expectText(log, 'The reply appears when it is complete.');
  await expectText(log, 'The model request failed');
});

test('model text never becomes markup, and only web and mail links are live', async () => {
  const { worker, page, log } = await openSession('markup');
  const tags = [
    '<script>window.ran = 1</script>',
    '<img src=x onerror="window.ran = 1">',
    '<b data-image="x">bold</b>',
  ];
  const links = [
    '[script](javascript:window.ran=1) [spaced](java&#9;script:window.ran=1) <javascript:window.ran=1>',
    '[data](data:text/html,x) [local](/api/sessions) [web](https://example.com/a "t\\" onclick=\\"x")',
    '![svg](data:image/svg+xml;base64,PHN2Zy8+)',
    '```"><i>\n</code></pre><i>code</i>\n```',
  ];
  await begin(panel.hub, worker, tags[1]);
  propose(worker, [...tags, ...links].join('\n\n'), [{ id: 'c', name: tags[2], arguments: { [tags[1]]: tags[0] } }]);
  await log.getByRole('button', { name: /bold/ }).click();

  for (const tag of [...tags, '</code></pre><i>code</i>']) await expectText(log.locator('.markdown'), tag);
  expect(await log.locator('script, img, b, i, [onclick], [onerror]').count()).toBe(0);
  const anchors = await log.locator('a').evaluateAll((all) => all.map((a) => [a.href, a.target, a.rel]));
  expect(anchors).toEqual([['https://example.com/a', '_blank', 'noreferrer']]);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});

test('a remote image is fetched only after a click, and without a referrer', async () => {
  const requests = [];
  const pixel = Buffer.from('R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==', 'base64');
  const server = createServer((request, response) => {
    requests.push([request.url, request.headers.referer]);
    response.setHeader('content-type', 'image/gif').end(pixel);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const address = `http://127.0.0.1:${server.address().port}/chart.gif`;

  const { worker, page, log } = await openSession('image');
  await page.route(address, (route) => route.continue());
  await begin(panel.hub, worker, 'Show me');
  worker.respond(`![chart](${address})`);
  worker.finish();
  await expectText(log, 'Completed');
  expect(requests).toEqual([]);
  await log.getByRole('button', { name: /^chart Load from 127/ }).click();
  await expect.poll(() => log.getByRole('img', { name: 'chart' }).evaluate((image) => image.naturalWidth)).toBe(1);
  expect(requests).toEqual([['/chart.gif', undefined]]);
});

test('streamed text shows as it comes, survives a reload, and gives way to the response', async () => {
  const { worker, page, log } = await openSession('stream');
  const delta = (data) =>
    worker.socket.send(JSON.stringify({ ...worker.envelope('model_delta', data), sequence: undefined }));
  worker.capabilities.push('model-stream');
  worker.status();
  await begin(panel.hub, worker, 'Write');
  delta({ reasoning: 'Plan first.' });
  delta({ text: 'A false start' });
  await expectText(log, 'A false start');
  delta({ reset: true });
  delta({ text: 'Half a **sen' });
  delta({ text: 'tence**' });
  worker.sequence -= 5;
  await panel.hub.api.session.send.mutate({ id: 'stream', text: 'And then this' });
  await page.reload();
  await expectText(log, 'Half a sentenceWriting');
  await waitingMessages(page).toEqual(['And then this']);

  worker.respond('Half a **sentence**, and the rest.');
  worker.finish();
  await expectText(log, 'Completed');
  expect(await log.locator('.markdown').allTextContents()).toEqual(['Half a sentence, and the rest.']);
});

test('worker history supplies the words and answers that the log lacks', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'history');
  const turns = [{ index: 0, user: textContent('From before the log'), steps: [] }];
  worker.onMessage = ({ operation, request_id }) => {
    const page = {
      revision: worker.sequence,
      start: 0,
      step: 0,
      next: turns.length,
      next_step: 0,
      total: turns.length,
    };
    if (operation === 'history') worker.emit('history', { request_id, ...page, turns });
  };
  const log = conversation(await panel.open('#/s/history', TALL));
  await expectText(log, 'From before the log');
  worker.admit();
  const run = { worker_id: worker.workerId, request_id: worker.requestId, run_id: worker.runId };
  const step = (index, text) => ({
    index,
    content: textContent(text),
    commit_sequence: `${index + 1}`,
    execution: run,
  });
  turns.push({ index: 1, user: textContent('Sent elsewhere'), source: run, steps: [step(0, 'Shed'), step(1, 'Kept')] });
  worker.respond('Kept', { commit_sequence: '2' });
  worker.finish({ omitted_display_events: 1 });

  await expectText(log, 'You: Sent elsewhereAgent: ShedAgent: Kept');
  expect(await log.textContent()).toMatch(/^From the worker’s history.*From before the logEnd of the worker’s history/);
});

test('a shortened answer that the hub could not fetch can be loaded later', async () => {
  const { worker, log } = await openSession('shortened');
  const source = { worker_id: worker.workerId, turn: 0, step: 0, commit_sequence: '1', fingerprint: 'f'.repeat(64) };
  await begin(panel.hub, worker, 'Say a lot');
  const content = [{ ...textContent('The begin')[0], truncated: true, bytes: 25 }];
  worker.respond('', { content, commit_sequence: '1', answer_source: source });
  worker.emit('answer_error', { request_id: (await worker.next('answer')).request_id, message: 'busy' });
  await expectText(log, 'You: Say a lotAgent: The beginThe worker shortened this answer.');

  await button(log, 'Load full text').click();
  const { request_id } = await worker.next('answer');
  const page = { part: 0, offset: 0, next_part: 1, next_offset: 25, total_parts: 1, bytes: 25, done: true };
  worker.emit('answer', { request_id, source, ...page, ...textContent('The beginning and the end')[0] });
  await expectText(log, 'The beginning and the end');
  expect(await log.textContent()).not.toContain('shortened');
});

test('a lost connection, a failed save and an unknown outcome are three different things', async () => {
  const { worker, log } = await openSession('trouble');
  await begin(panel.hub, worker, 'Work');
  await expectText(log, 'Waiting for the model');
  await worker.disconnect();
  await expectText(log, 'Connection to the worker lost');
  expect(await log.textContent()).not.toContain('Outcome unknown');

  await worker.connect();
  worker.emit('error', { message: 'No space left on device', durable: false });
  for (const text of ['and restored after', 'could not save its state', 'Outcome unknown']) await expectText(log, text);
});

test('an approval shows every argument whole, with hidden characters spelled out', async () => {
  const { worker, page } = await openSession('preview');
  await begin(panel.hub, worker, 'Run it');
  const command = `echo start\u200b${'\n# filler'.repeat(6000)}\nrm -rf end`;
  const call = commandCall(command);
  Object.assign(call.arguments, { environment: ['LD_PRELOAD=/x\u202e.so'], 'odd\u2066key': { nested: [1] } });
  await worker.confirm(call);
  const preview = page.locator('.call-preview');
  expect(await preview.locator('pre').textContent()).toBe(command.replace('\u200b', '⟨U+200B⟩'));
  expect(await preview.locator('dl > div').allTextContents()).toEqual([
    'environment["LD_PRELOAD=/x⟨U+202E⟩.so"]',
    'inherit_environmenttrue',
    'odd⟨U+2066⟩key{"nested":[1]}',
  ]);
});

test('the built-in worker’s run goes on in an open page across a restart of the hub', async () => {
  await using hub = await startHub({ args: ['--keep-workers'] });
  await hub.startSession('real');
  const log = conversation(await panel.openPage(panelUrl(hub, '#/s/real'), { ...TALL, ...ACROSS_RESTARTS }));
  await hub.api.session.send.mutate({ id: 'real', text: 'Look around' });
  await expectText(log, 'Needs approval');

  await hub.stop();
  await hub.start();
  await hub.api.approval.decide.mutate({ id: (await hub.approval('real')).id, decision: 'approved' });
  await expectText(log, 'Completed in');
  expect(await log.locator('[data-kind=tool]').count()).toBe(1);
  const card = await openCard(log, /^Run .* Done$/);
  for (const text of ['Approved by the operator', 'stdout', 'exit code0']) await expectText(card, text);
});
