/** An agent's form, as questions to a person, and the answers as that form filled in. */
import type { CreateElicitationRequest, CreateElicitationResponse } from '@agentclientprotocol/sdk';
import { asArray, asObject, asString, type JsonObject } from '../../../protocol/json.ts';
import type { QuestionOutcome, UserAnswer, UserQuestion } from '../../../protocol/questions.ts';

type Option = { value: unknown; label: string; description?: string };
/** `noteName` is a further field that takes the person's own words about this one. */
type Field = { name: string; schema: JsonObject; options: Option[]; noteName: string | undefined };

const YES_OR_NO = [
  { value: true, label: 'Yes' },
  { value: false, label: 'No' },
];

function optionsOf(schema: JsonObject): Option[] {
  if (schema.type === 'boolean') return YES_OR_NO;
  const { oneOf, anyOf, enum: plain } = schema.type === 'array' ? asObject(schema.items) : schema;
  const titled = asArray(oneOf ?? anyOf).map(asObject);
  return [
    ...titled.map((each) => ({
      value: each.const,
      label: asString(each.title) || asString(each.const),
      description: asString(each.description) || undefined,
    })),
    ...asArray(plain).map((value) => ({ value, label: asString(value) })),
  ];
}

/** Claude Code and Codex give each choice a second field for an answer in words. */
function fieldsOf(properties: JsonObject): Field[] {
  const noteFor = (name: string): string | undefined =>
    Object.keys(properties).find((other) => {
      const { questionId } = asObject(asObject(asObject(properties[other])._meta).codex);
      return other === `${name}_custom` || questionId === name;
    });
  const fields = Object.entries(properties).map(([name, schema]) => {
    return { name, schema: asObject(schema), options: optionsOf(asObject(schema)), noteName: noteFor(name) };
  });
  return fields.filter(({ name }) => !fields.some(({ noteName }) => noteName === name));
}

function questionOf({ name, schema, options, noteName }: Field, lead: string): UserQuestion {
  const lines = new Set([lead, asString(schema.title), asString(schema.description)].filter(Boolean));
  return {
    text: [...lines].join('\n') || name,
    choices: options.map(({ label, description }) => ({ label, description })),
    multiple: schema.type === 'array',
    freeText: options.length === 0 || noteName !== undefined,
  };
}

function filled({ name, schema, options, noteName }: Field, { choices, text }: UserAnswer): [string, unknown][] {
  const picked = options.filter(({ label }) => choices.includes(label)).map(({ value }) => value);
  const chosen: [string, unknown][] = picked.length > 0 ? [[name, schema.type === 'array' ? picked : picked[0]]] : [];
  if (text === '') return chosen;
  const isNumber = (schema.type === 'number' || schema.type === 'integer') && Number.isFinite(Number(text));
  return [...chosen, [noteName ?? name, isNumber ? Number(text) : text]];
}

/** A form that does not fit the hub's questions is declined. */
export async function answerForm(
  request: CreateElicitationRequest,
  ask: (questions: UserQuestion[]) => Promise<QuestionOutcome>,
): Promise<CreateElicitationResponse> {
  const { mode, message, requestedSchema } = asObject(request);
  if (mode !== 'form') return { action: 'decline' };
  const fields = fieldsOf(asObject(asObject(requestedSchema).properties));
  const questions = fields.map((field, index) => questionOf(field, index === 0 ? asString(message) : ''));
  const consent = { text: asString(message), choices: YES_OR_NO.map(({ label }) => ({ label })), freeText: false };
  const result = await ask(fields.length > 0 ? questions : [consent]);
  if (result.outcome === 'cancelled') return { action: 'cancel' };
  if (result.outcome !== 'answered') return { action: 'decline' };
  if (fields.length === 0 && result.answers[0]?.choices[0] !== 'Yes') return { action: 'decline' };
  const entries = fields.flatMap((field, index) => filled(field, result.answers[index] ?? { choices: [], text: '' }));
  return { action: 'accept', content: Object.fromEntries(entries) };
}
