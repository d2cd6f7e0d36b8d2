/** A server's tools in a form that every model API takes. One that it refused would fail each request of the session. */
import { asArray, asObject, asString, isObject, isTooDeep, type JsonObject } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';

const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_BYTES = 4096;
const MAX_SCHEMA_LENGTH = 32 * 1024;
const PROPERTY_NAME = /^[\w.-]{1,64}$/;
const COMBINERS = ['anyOf', 'oneOf', 'allOf'];
/** Keywords whose value is a map of schemas, and those whose value is a schema or a list of them. */
const MAPS = ['properties', 'patternProperties', '$defs', 'definitions'];
const NESTS = [...COMBINERS, 'items', 'prefixItems', 'additionalProperties', 'not', 'if', 'then', 'else'];

export type McpToolDefinition = {
  name: string;
  /** As the server knows it. */
  ownName: string;
  description: string;
  parameters: JsonObject;
  isReadOnly: boolean;
};

/** A name that had to be changed gets a hash, so that it is still the only one of its kind. */
export function mcpToolName(server: string, tool: string): string {
  const whole = `mcp__${server}__${tool}`;
  const plain = whole.replace(/[^\w-]/g, '_');
  if (plain.length <= MAX_NAME_LENGTH && /^[\w-]+$/.test(tool)) return plain;
  return `${plain.slice(0, MAX_NAME_LENGTH - 7)}_${Bun.SHA256.hash(whole, 'hex').slice(0, 6)}`;
}

function mapValues(record: unknown, change: (value: unknown) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(asObject(record)).map(([key, value]) => [key, change(value)]));
}

function mended(given: unknown): unknown {
  if (Array.isArray(given)) return given.map(mended);
  if (!isObject(given)) return given;
  const schema = { ...given };
  for (const key of MAPS) if (key in schema) schema[key] = mapValues(schema[key], mended);
  for (const key of NESTS) if (key in schema) schema[key] = mended(schema[key]);
  // Older drafts wrote a tuple, and a required property, in ways that the present one forbids.
  if (Array.isArray(schema.items)) schema.items = { anyOf: schema.items };
  if (!Array.isArray(schema.required)) delete schema.required;
  if ([schema.type].flat().includes('array')) schema.items ??= {};
  return schema;
}

/** The top must be a plain object. Alternatives there become optional properties, and the server still checks them. */
function parametersOf(inputSchema: unknown): JsonObject {
  const schema = asObject(mended(inputSchema));
  const alternatives = COMBINERS.flatMap((key) => asArray(schema[key]));
  const all = [...alternatives, schema].flatMap((each) => Object.entries(asObject(asObject(each).properties)));
  const properties = Object.fromEntries(all.filter(([name]) => PROPERTY_NAME.test(name)));
  const required = [schema, ...asArray(schema.allOf)].flatMap((each) => asArray(asObject(each).required)).map(asString);
  const unnameable = required.find((name) => !PROPERTY_NAME.test(name));
  if (unnameable !== undefined) throw new Error(`no model can be given its argument ${JSON.stringify(unnameable)}`);
  const { $defs, definitions } = schema;
  const known = [...new Set(required)].filter((name) => Object.hasOwn(properties, name));
  return { type: 'object', properties, ...(known.length > 0 && { required: known }), $defs, definitions };
}

/** Throws for a tool that cannot be offered. */
export function definitionOf(server: string, listed: unknown): McpToolDefinition {
  const { name, title, description, inputSchema = {}, annotations } = asObject(listed);
  if (typeof name !== 'string' || name === '') throw new Error('it has no name');
  if (isTooDeep(inputSchema) || JSON.stringify(inputSchema).length > MAX_SCHEMA_LENGTH) {
    throw new Error('its schema is too large');
  }
  return {
    name: mcpToolName(server, name),
    ownName: name,
    description: clipBytes(asString(description) || asString(title) || name, MAX_DESCRIPTION_BYTES),
    parameters: JSON.parse(JSON.stringify(parametersOf(inputSchema))),
    isReadOnly: asObject(annotations).readOnlyHint === true,
  };
}
