import { existsSync, readdirSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { sendText } from '../http/listener.ts';

/** Remote images are allowed because the panel loads one only when a person clicks on it. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data: blob: http: https:",
  "font-src 'self'",
  "connect-src 'self'",
  "manifest-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

/** Serves the built panel. It holds no operator data, so it needs no token. */
export class PanelFiles {
  /** Only names found in the directory are served, so no request can name a path outside it. */
  #names: Set<string> | undefined;
  readonly #gzipped = new Map<string, Uint8Array>();

  constructor(private readonly directory: string) {}

  async serve(request: IncomingMessage, response: ServerResponse, pathname: string): Promise<void> {
    if (!this.#names && !existsSync(join(this.directory, 'index.html'))) {
      return sendText(response, 503, 'The panel is not built. Run scripts/build.');
    }
    this.#names ??= new Set(readdirSync(this.directory, { recursive: true, encoding: 'utf8' }));
    const name = pathname === '/' ? 'index.html' : pathname.slice(1);
    if (!name.includes('.') || !this.#names.has(name)) return sendText(response, 404, 'Not found');
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      return sendText(response.setHeader('allow', 'GET, HEAD'), 405, 'Method not allowed');
    }

    const file = Bun.file(join(this.directory, name));
    const gzip = /\.(js|css|svg)$/.test(name) && /\bgzip\b/.test(request.headers['accept-encoding'] ?? '');
    if (gzip && !this.#gzipped.has(name)) this.#gzipped.set(name, Bun.gzipSync(await file.bytes()));
    const body = (gzip && this.#gzipped.get(name)) || (await file.bytes());
    response.writeHead(200, {
      'content-type': file.type,
      'content-length': body.length,
      'cache-control': name.startsWith('assets/') ? 'public, max-age=31536000, immutable' : 'no-cache',
      'content-security-policy': POLICY,
      'x-content-type-options': 'nosniff',
      'x-frame-options': 'DENY',
      'referrer-policy': 'no-referrer',
      vary: 'accept-encoding',
      ...(gzip && { 'content-encoding': 'gzip' }),
    });
    response.end(body);
  }
}
