/** A webhook receiver and a push service on loopback. The cryptography is written from RFC 8291 and RFC 8292. */
import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { until } from '../support/hub.ts';

/** `respond` may be replaced. `next()` waits for the first request that it has not given yet. */
export function startReceiver(options = {}) {
  let taken = 0;
  const receiver = {
    requests: [],
    respond: (_request) => new Response('', { status: 201 }),
    next() {
      const index = taken++;
      return until(() => receiver.requests[index], `request ${index + 1} at the receiver`);
    },
  };
  const server = Bun.serve({
    ...{ hostname: '127.0.0.1', port: 0, idleTimeout: 60, ...options },
    async fetch(incoming) {
      const body = Buffer.from(await incoming.arrayBuffer());
      const request = { url: new URL(incoming.url), headers: Object.fromEntries(incoming.headers), body };
      receiver.requests.push(request);
      return receiver.respond(request);
    },
  });
  onTestFinished(() => void server.stop(true));
  return Object.assign(receiver, { origin: server.url.origin, port: server.port });
}

const fromBase64 = (text) => Buffer.from(text, 'base64url');

function checkSender({ authorization }, audience, publicKey) {
  const [, signed, signature, key] = /^vapid t=([\w-]+\.[\w-]+)\.([\w-]+), ?k=([\w-]+)$/.exec(authorization);
  const [x, y] = [1, 33].map((start) => fromBase64(key).toString('base64url', start, start + 32));
  const verifier = createPublicKey({ format: 'jwk', key: { kty: 'EC', crv: 'P-256', x, y } });
  const how = { key: verifier, dsaEncoding: 'ieee-p1363' };
  expect([key, verify('sha256', Buffer.from(signed), how, fromBase64(signature))]).toEqual([publicKey, true]);
  const claims = JSON.parse(fromBase64(signed.split('.')[1]));
  expect(claims).toMatchObject({ aud: audience, sub: expect.stringMatching(/^(mailto|https):/) });
  expect(claims.exp - Date.now() / 1000).toSatisfy((left) => left > 0 && left <= 86_400);
}

function decrypt(body, pair, auth) {
  const [salt, senderKey, sealed] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
  const derive = (secret, withSalt, info, length) => Buffer.from(hkdfSync('sha256', secret, withSalt, info, length));
  const context = Buffer.concat([Buffer.from('WebPush: info\0'), pair.getPublicKey(), senderKey]);
  const material = derive(pair.computeSecret(senderKey), auth, context, 32);
  const key = derive(material, salt, 'Content-Encoding: aes128gcm\0', 16);
  const cipher = createDecipheriv('aes-128-gcm', key, derive(material, salt, 'Content-Encoding: nonce\0', 12));
  cipher.setAuthTag(sealed.subarray(-16));
  const padded = Buffer.concat([cipher.update(sealed.subarray(0, -16)), cipher.final()]);
  return padded.toString('utf8', 0, padded.lastIndexOf(2));
}

/** A browser's subscription at the receiver. `next(hub)` waits for its next push, verifies it and decrypts it. */
export function subscriptionAt(receiver) {
  const [pair, auth, path] = [createECDH('prime256v1'), randomBytes(16), `/push/${randomBytes(8).toString('hex')}`];
  const keys = { p256dh: pair.generateKeys('base64url'), auth: auth.toString('base64url') };
  const received = () => receiver.requests.filter(({ url }) => url.pathname === path);
  let taken = 0;
  return {
    json: { endpoint: receiver.origin + path, keys },
    received,
    async next(hub) {
      const index = taken++;
      const { headers, body } = await until(() => received()[index], `push ${index + 1}`);
      checkSender(headers, receiver.origin, (await hub.api.push.key.query()).publicKey);
      expect(headers).toMatchObject({ 'content-encoding': 'aes128gcm', ttl: '86400' });
      expect(body.length).toBeLessThanOrEqual(4096);
      return JSON.parse(decrypt(body, pair, auth));
    },
  };
}

/** Sends a message, and has the scripted worker begin its run. */
export async function beginRun(hub, worker, text = 'Fix the build') {
  await hub.api.session.send.mutate({ id: worker.sessionId, text });
  worker.admit(await worker.next('message'));
}
