import { createHash } from 'node:crypto';

export const sign = (value) => createHash('sha256').update(JSON.stringify(value)).digest('base64');
export const isBlank = (text) => typeof text !== 'string' || text.trim() === '';
export const unknownKey = (object, known) => Object.keys(object).find((key) => !known.includes(key));

/** In three pieces, so that whoever reads a stream has to join them. */
export function pieces(text = '') {
  const size = Math.ceil(text.length / 3);
  return [text.slice(0, size), text.slice(size, 2 * size), text.slice(2 * size)].filter(Boolean);
}

/** What a model wrote as a call's arguments: a string is taken as it is. */
export const written = (input) => (typeof input === 'string' ? input : JSON.stringify(input));

export function isObjectText(text) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}

export function toolFault(name, schema) {
  if (!/^[\w-]{1,64}$/.test(name)) return `the tool name ${name} does not match the pattern`;
  if (schema.type !== 'object' || !schema.properties) return `the schema of ${name} must be an object with properties`;
  if (['anyOf', 'oneOf', 'allOf', 'not', 'enum'].some((key) => key in schema))
    return `${name} has alternatives at the top`;
  const lacksItems = (part) =>
    typeof part === 'object' &&
    part !== null &&
    ((part.type === 'array' && !part.items) || Object.values(part).some(lacksItems));
  if (lacksItems(schema)) return `an array in the schema of ${name} lacks items`;
}

export function imageFault(url, { sees }) {
  if (!sees) return 'unknown variant `image_url`, expected `text`';
  if (!/^(https:\/\/|data:image\/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*$)/.test(url))
    return 'Could not process it';
}
