import { expect } from 'vitest';
import { button, messageBox } from '../support/panel.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';

export const draft = (page) => expect.poll(() => messageBox(page).inputValue());
export const attached = (page) =>
  expect.poll(() => page.getByRole('list', { name: 'Attachments' }).last().locator('li').allTextContents());

export function offerModels(worker, models) {
  worker.onMessage = ({ operation }) => {
    if (operation !== 'options') return;
    const none = { available: [], current: {} };
    const model = { available: [{ name: 'model', options: models }], current: { model: models[0] } };
    worker.emit('options', { model, tools: none, confirmation: none });
  };
}

export async function openWith(panel, id, models = ['small', 'large']) {
  const worker = await ScriptedWorker.create(panel.hub, id);
  offerModels(worker, models);
  const page = await panel.open(`#/s/${id}`);
  await button(page, `Model: ${models[0]}`).waitFor();
  return { worker, page };
}
