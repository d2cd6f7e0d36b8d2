import type { ConfigKind, TemplateSource } from '../../protocol/launch-config.ts';

export type FileRef = { kind: ConfigKind; id: string };

export const KIND_IDS: ConfigKind[] = ['launch', 'worker'];

export const KINDS: Record<
  ConfigKind,
  { label: string; about: string; extension: string; templates: TemplateSource[] }
> = {
  launch: {
    label: 'Launch',
    about: 'How a worker is started',
    extension: '.jsonc',
    templates: ['default', 'docker', 'simplex', 'deployment'],
  },
  worker: {
    label: 'Worker',
    about: 'Its model, tools and limits',
    extension: '.yaml',
    templates: ['default', 'blank', 'deployment'],
  },
};

export function configHref({ kind, id }: FileRef): string {
  return `#/configs/${kind}/${id}`;
}

export function fileName({ kind, id }: FileRef): string {
  return id + KINDS[kind].extension;
}
