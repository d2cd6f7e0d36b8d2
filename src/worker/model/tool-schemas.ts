import { asArray, asObject, isObject, type JsonObject } from '../../../protocol/json.ts';
import type { ToolDefinition } from '../../model-api/core/api.ts';

const portable = new WeakMap<ToolDefinition, ToolDefinition>();

function withItems(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withItems);
  if (!isObject(schema)) return schema;
  const mended = Object.fromEntries(Object.entries(schema).map(([key, value]) => [key, withItems(value)]));
  return schema.type === 'array' ? { items: {}, ...mended } : mended;
}

/**
 * One schema that a provider refuses fails every request. They all want a plain object at the top, so alternatives
 * there become one list of properties; the tool itself still checks what it gets.
 */
function portableSchema({ anyOf, oneOf, allOf, not: _, enum: __, ...rest }: JsonObject): JsonObject {
  const forms = [...[anyOf, oneOf, allOf].flatMap(asArray), rest];
  const properties = Object.fromEntries(forms.flatMap((form) => Object.entries(asObject(asObject(form).properties))));
  return asObject(withItems({ ...rest, type: 'object', properties }));
}

export function portableTool(tool: ToolDefinition): ToolDefinition {
  const { name, description, parameters } = tool;
  const known = portable.get(tool) ?? {
    name,
    description: description.toWellFormed(),
    parameters: portableSchema(parameters),
  };
  portable.set(tool, known);
  return known;
}
