import { type Context, Hono } from 'hono';
import type { ConfigKind, TemplateSource } from '../../protocol/launch-config.ts';
import { MAX_CONFIG_BYTES } from '../../src/hub/config/problems.ts';
import { bodyOf, limitBody, RestError } from './request.ts';

const NAME_BODY_BYTES = 1024;

/** Unchecked, like a body. */
function fileIn(context: Context): { kind: ConfigKind; id: string } {
  return context.req.param() as { kind: ConfigKind; id: string };
}

export function configurationRoutes(): Hono {
  const routes = new Hono();
  const textBody = limitBody(MAX_CONFIG_BYTES);
  const nameBody = limitBody(NAME_BODY_BYTES);

  routes.get('/', async (context) => context.json(await context.var.caller.config.list()));

  routes.post('/preview', textBody, async (context) =>
    context.json(await context.var.caller.config.preview(await bodyOf<{ launch: string }>(context))),
  );

  routes.get('/:kind/template', async (context) => {
    const source = (context.req.query('source') || undefined) as TemplateSource | undefined;
    return context.json(await context.var.caller.config.template({ kind: fileIn(context).kind, source }));
  });

  routes.post('/:kind/validate', textBody, async (context) => {
    const { text } = await bodyOf<{ text: string }>(context);
    const { valid, problems } = await context.var.caller.config.validate({ kind: fileIn(context).kind, text });
    if (valid) return context.json({ valid });
    const lines = problems.map(({ line, column, message }) => `line ${line}, column ${column}: ${message}`);
    throw new RestError(400, 'bad_request', lines.join('; '));
  });

  routes.get('/:kind/:id', async (context) => context.json(await context.var.caller.config.get(fileIn(context))));

  routes.put('/:kind/:id', textBody, async (context) => {
    const { text, revision } = await bodyOf<{ text: string; revision: string | null }>(context);
    return context.json(await context.var.caller.config.save({ ...fileIn(context), text, revision }));
  });

  routes.delete('/:kind/:id', nameBody, async (context) => {
    const { revision } = await bodyOf<{ revision: string }>(context);
    return context.json(await context.var.caller.config.delete({ ...fileIn(context), revision }));
  });

  routes.post('/:kind/:id/rename', nameBody, async (context) => {
    const { id: newId, revision } = await bodyOf<{ id: string; revision: string }>(context);
    return context.json(await context.var.caller.config.rename({ ...fileIn(context), newId, revision }));
  });

  return routes;
}
