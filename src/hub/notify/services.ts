import type { Database } from 'bun:sqlite';
import type { Settings } from '../../../protocol/settings.ts';
import type { Logger } from '../../system/logger.ts';
import type { Access } from '../access/access.ts';
import { phoneAddress } from '../access/phone-address.ts';
import type { Redactor } from '../access/redactor.ts';
import type { Tokens } from '../access/tokens.ts';
import type { Approvals } from '../approvals/approvals.ts';
import { type Addresses, authority } from '../config/endpoints.ts';
import type { Sessions } from '../sessions/registry.ts';
import { RecordRows } from '../store/record-rows.ts';
import type { Writer } from '../store/writer.ts';
import { Channels } from './channels.ts';
import { Devices } from './devices.ts';
import { withDetailIf } from './notice.ts';
import { Notifier } from './notifier.ts';
import { Outbox } from './outbox.ts';
import { post } from './post.ts';
import { Presence } from './presence.ts';
import { type KeyPair, pushKeysIn } from './push-message.ts';
import { webhookMessage } from './webhook-message.ts';
import { Webhooks } from './webhooks.ts';

export type NotifyOptions = {
  db: Database;
  settings: Settings;
  addresses: Addresses;
  logger: Logger;
  writer: Writer;
  sessions: Sessions;
  approvals: Approvals;
  access: Access;
  tokens: Tokens;
  redactor: Redactor;
};

export function createNotifyServices(options: NotifyOptions) {
  const { db, settings, addresses, logger, writer, sessions, approvals, access, tokens, redactor } = options;
  const panelUrl = (): string =>
    phoneAddress({ publicUrl: settings.publicUrl, listening: addresses.main }).url ??
    `http://${authority(addresses.main)}/`;
  const pushKeys = (): KeyPair => pushKeysIn(new RecordRows(db, 'push_keys'), writer);

  const channels = new Channels({ rows: new RecordRows(db, 'channels'), writer });
  const outbox: Outbox = new Outbox({
    ...{ rows: new RecordRows(db, 'deliveries'), writer, channels, logger },
    async send(channel, delivery, signal) {
      // Details may have been turned off while it waited.
      const notice = withDetailIf(channel.details, delivery.notice);
      if (channel.kind === 'device') return devices.send(channel, notice, signal);
      return post(webhookMessage(channel, { ...delivery, notice }, panelUrl()), { signal });
    },
  });
  const devices = new Devices({ settings, access, channels, outbox, pushKeys });
  const presence = new Presence();
  const notifier = new Notifier({ sessions, approvals, channels, outbox, presence, redactor });

  return {
    channels,
    devices,
    webhooks: new Webhooks({ channels, outbox }),
    presence,
    notifier,
    pushKey: (): string => pushKeys().publicKey,
    /** Before any worker is adopted, so that a run which ended while the hub was away is news too. */
    start(): void {
      tokens.changed.listen(() => devices.prune());
      devices.prune();
      notifier.start();
      outbox.resume();
    },
    close: (): void => outbox.close(),
  };
}
