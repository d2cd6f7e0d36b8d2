/** A model small enough to write here, for real servers to load: each token decides the next, and nothing else does. */
import { writeFileSync } from 'node:fs';

const WIDTH = 64;
const END = 2;
const LETTERS = [...'abcdefghijklmnopqrstuvwxyz▁'];
const PAIRS = LETTERS.flatMap((first) => LETTERS.map((second) => first + second));
const WORDS = [...LETTERS, ...PAIRS, ...PAIRS.flatMap((pair) => LETTERS.map((last) => pair + last))];
const BYTES = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`);

/** After this cue the model gives `ANSWER`, and after anything else it calls `list_files`. */
const CUE = '~~~';
export const ANSWER = 'FINE.';
const CALL = ['<tool_call>', '\n{"name": "list_files", "arguments": {}}\n', '</tool_call>'];

/** Both templates give the cue after a result, and to a prompt that is not an agent's. */
const JINJA = `{% if tools %}<|im_start|>system
<tools>{% for tool in tools %}{{ tool | tojson }}{% endfor %}</tools><|im_end|>
{% endif %}{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% if messages[-1].role == 'tool' or not tools or tools | length < 2 %}${CUE}{% endif %}{% endif %}`;

export const GO_TEMPLATE = `{{ range .Tools }}{{ . }}{{ end }}{{ $last := "" }}{{ range .Messages }}{{ $last = .Role }}
{{ .Role }}: {{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}
</tool_call>{{ end }}{{ end }}
assistant: {{ if eq $last "tool" }}${CUE}{{ end }}`;

const bytesOf = (array) => Buffer.from(array.buffer);
const u32 = (...values) => bytesOf(new Uint32Array(values));
const u64 = (...values) => bytesOf(new BigUint64Array(values.map(BigInt)));
const f32 = (values) => bytesOf(new Float32Array(values));
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const list = (type, length, items) => Buffer.concat([u32(9, type), u64(length), items]);

/** Each value behind its GGUF type. */
function encode(value) {
  if (typeof value === 'string') return Buffer.concat([u32(8), string(value)]);
  if (typeof value !== 'number') return value;
  return Number.isInteger(value) ? u32(4, value) : Buffer.concat([u32(6), f32([value])]);
}

function weightsFor(tokens) {
  const [embedding, output] = [0, 1].map(() => new Float32Array(tokens.length * WIDTH));
  const id = (text) => tokens.indexOf(text);
  for (const token of tokens.keys()) embedding[token * WIDTH] = 1;
  output[id(CALL[0]) * WIDTH] = 9;
  const follows = [
    [CALL[0], id(CALL[1])],
    [CALL[1], id(CALL[2])],
    [CALL[2], END],
    [CUE, id(ANSWER)],
    [ANSWER, END],
  ];
  for (const [index, [text, next]] of follows.entries()) {
    embedding[id(text) * WIDTH] = 0;
    embedding[id(text) * WIDTH + index + 1] = 1;
    output[next * WIDTH + index + 1] = 9;
  }
  const named = (names, values) => names.map((name) => [name, values]);
  const idle = ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down'].map(
    (name) => `blk.0.${name}`,
  );
  return [
    ['token_embd', embedding],
    ['output', output],
    ...named(['output_norm', 'blk.0.attn_norm', 'blk.0.ffn_norm'], new Float32Array(WIDTH).fill(1)),
    ...named(idle, new Float32Array(WIDTH * WIDTH)),
  ];
}

export function writeTinyModel(path) {
  const kinds = [
    [2, ['<unk>']],
    [3, ['<s>', '</s>']],
    [6, BYTES],
    [1, WORDS],
    [4, [ANSWER, CUE, ...CALL]],
  ];
  const tokens = kinds.flatMap(([, texts]) => texts);
  const types = new Int32Array(kinds.flatMap(([type, texts]) => texts.map(() => type)));
  const facts = Object.entries({
    'general.architecture': 'llama',
    'general.file_type': 0,
    'llama.context_length': 65_536,
    'llama.embedding_length': WIDTH,
    'llama.feed_forward_length': WIDTH,
    'llama.block_count': 1,
    'llama.attention.head_count': 1,
    'llama.attention.head_count_kv': 1,
    'llama.attention.layer_norm_rms_epsilon': 1e-5,
    'tokenizer.ggml.model': 'llama',
    'tokenizer.ggml.tokens': list(8, tokens.length, Buffer.concat(tokens.map(string))),
    'tokenizer.ggml.scores': list(6, tokens.length, f32(tokens.length)),
    'tokenizer.ggml.token_type': list(5, tokens.length, bytesOf(types)),
    'tokenizer.ggml.bos_token_id': 1,
    'tokenizer.ggml.eos_token_id': END,
    'tokenizer.chat_template': JINJA,
  });
  const weights = weightsFor(tokens);
  const head = [Buffer.from('GGUF'), u32(3), u64(weights.length, facts.length)];
  head.push(...facts.flatMap(([name, value]) => [string(name), encode(value)]));
  let offset = 0;
  for (const [name, values] of weights) {
    const shape = values.length === WIDTH ? [WIDTH] : [WIDTH, values.length / WIDTH];
    head.push(string(`${name}.weight`), u32(shape.length), u64(...shape), u32(0), u64(offset));
    offset += values.byteLength;
  }
  const padding = Buffer.alloc(-Buffer.concat(head).length & 31);
  writeFileSync(path, Buffer.concat([...head, padding, ...weights.map(([, values]) => bytesOf(values))]));
}
