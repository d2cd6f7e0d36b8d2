import type { ConfigKind } from '../../protocol/launch-config.ts';

export type FileRef = { kind: ConfigKind; id: string };
export type TemplateName = 'default' | 'deployment' | 'docker';

export const KIND_IDS: ConfigKind[] = ['launch', 'worker'];

export const KINDS: Record<ConfigKind, { label: string; about: string; extension: string; templates: TemplateName[] }> =
  {
    launch: {
      label: 'Launch',
      about: 'How a worker is started',
      extension: '.jsonc',
      templates: ['default', 'docker', 'deployment'],
    },
    worker: {
      label: 'Worker',
      about: 'Its model, tools and limits',
      extension: '.yaml',
      templates: ['default', 'deployment'],
    },
  };

export function configHref({ kind, id }: FileRef): string {
  return `#/configs/${kind}/${id}`;
}

export function fileName({ kind, id }: FileRef): string {
  return id + KINDS[kind].extension;
}
