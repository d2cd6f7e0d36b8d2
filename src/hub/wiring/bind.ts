import { DEFAULT_TOOLS_PORT, parseHostPort, type Settings } from '../../../protocol/settings.ts';
import type { Logger } from '../../system/logger.ts';
import type { Addresses } from '../config/endpoints.ts';
import { bindFirst, type Listener, listen } from '../http/listener.ts';
import type { Meta } from '../store/meta.ts';

export type Listeners = { main: Listener; tools: Listener; addresses: Addresses };

/**
 * Binds the hub's ports. Where any port would do, it tries the last hub's first: surviving workers dial that one.
 * Without `meta` it neither takes those ports nor leaves its own to the next hub.
 */
export async function bindListeners(
  settings: Settings,
  context: { meta: Meta | null; logger: Logger; cleanup: AsyncDisposableStack },
): Promise<Listeners> {
  const { meta, logger, cleanup } = context;
  const take = async <Bound extends { port: number; close(): unknown }>(
    where: { name: string; host: string; ports: number[]; setting: string },
    bind: (port: number) => Promise<Bound>,
  ): Promise<Bound> => {
    const last = meta?.getNumber(`port.${where.name}`);
    const ports = last !== undefined && where.ports.includes(0) ? [last, ...where.ports] : where.ports;
    const bound = await bindFirst({ ...where, ports }, bind);
    cleanup.defer(async () => void (await bound.close()));
    if (bound.port !== last) meta?.setNumber(`port.${where.name}`, bound.port);
    return bound;
  };

  const { host, port } = settings.listen;
  const main = await take({ name: 'main', host, ports: [port], setting: '--listen' }, (at) => listen(host, at, logger));

  const toolsHost = settings.toolRequests.host || host;
  const usual = port === 0 ? [0] : [DEFAULT_TOOLS_PORT, 0];
  const ports = settings.toolRequests.port === undefined ? usual : [settings.toolRequests.port];
  const tools = await take({ name: 'tools', host: toolsHost, ports, setting: 'toolRequests.port' }, (at) =>
    listen(toolsHost, at, logger),
  );
  if (ports.length > 1 && tools.port !== DEFAULT_TOOLS_PORT) {
    logger.info(`remote tools are on port ${tools.port}, not ${DEFAULT_TOOLS_PORT}; set toolRequests.port to choose`);
  }

  const mockAt = settings.mock.enabled ? parseHostPort(settings.mock.listen) : null;
  const mock =
    mockAt &&
    (await take({ name: 'mock', host: mockAt.host, ports: [mockAt.port], setting: 'mock.listen' }, async (at) => {
      const { startMock } = await import('../../mock/server.ts');
      return startMock({ ...settings.mock, host: mockAt.host, port: at });
    }));

  const addresses = {
    main: { host, port: main.port },
    tools: { host: toolsHost, port: tools.port },
    mock: mockAt && mock && { host: mockAt.host, port: mock.port },
  };
  return { main, tools, addresses };
}
