import { setTimeout as delay } from 'node:timers/promises';

const LAG_MS = 200;

/** Runs in the page. The late kind keeps its own order, and a socket's end comes after all that it carried. */
function holdBack({ late, ms }) {
  const frame = requestAnimationFrame;
  const cancelFrame = cancelAnimationFrame;
  const frames = new Map();
  if (late === 'updates') {
    window.requestAnimationFrame = (callback) => {
      const id = setTimeout(() => frames.set(id, frame(callback)), ms / 3);
      return id;
    };
    window.cancelAnimationFrame = (id) => {
      clearTimeout(id);
      cancelFrame(frames.get(id));
    };
  }

  window.WebSocket = class extends WebSocket {
    #calls = new Set();
    #held = new WeakSet();

    constructor(...args) {
      super(...args);
      this.addEventListener('message', (event) => this.#kindOf(event.data) === late && this.#hold(event));
      for (const end of ['error', 'close']) this.addEventListener(end, (event) => this.#hold(event));
    }

    #parts(data) {
      return this.url.includes('trpc') && /^[[{]/.test(data) ? [JSON.parse(data)].flat() : [];
    }

    #kindOf(data) {
      return this.#parts(data).some(({ id }) => this.#calls.has(id)) ? 'answers' : 'updates';
    }

    #hold(event) {
      if (this.#held.has(event)) return;
      event.stopImmediatePropagation();
      const { data, code, reason } = event;
      const copy = new event.constructor(event.type, { data, code, reason });
      this.#held.add(copy);
      setTimeout(() => this.dispatchEvent(copy), ms);
    }

    send(data) {
      for (const { id, method } of this.#parts(data)) if (/^(query|mutation)$/.test(method)) this.#calls.add(id);
      super.send(data);
    }
  };
}

/**
 * Shows the tests that depend on timing. With `PANEL_LAG=updates`, subscriptions and frames are late; with
 * `PANEL_LAG=answers`, the answers to calls and the page's scripts are.
 */
export async function addLag(context) {
  const late = process.env.PANEL_LAG;
  if (!late) return;
  await context.addInitScript(holdBack, { late, ms: LAG_MS });
  if (late === 'answers')
    await context.route(/\/assets\/.*\.js$/, (route) => delay(LAG_MS).then(() => route.fallback()));
}
