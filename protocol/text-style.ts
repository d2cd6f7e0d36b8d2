/** The look that a terminal's SGR codes give to text. */

/** One of a terminal's 256 colours, or red, green and blue. */
export type TextColour = number | readonly [number, number, number];

const FLAGS = { bold: 1, dim: 2, italic: 3, underline: 4, inverse: 7, strike: 9 } as const;
type Flag = keyof typeof FLAGS;
const FLAG_NAMES = Object.keys(FLAGS) as Flag[];

export type TextStyle = Readonly<{ colour?: TextColour; background?: TextColour } & Partial<Record<Flag, boolean>>>;

export const PLAIN: TextStyle = {};

const isByte = (value: number | undefined): value is number => value !== undefined && value >= 0 && value <= 255;

/** Takes what follows a 38, 48 or 58 out of `codes`. */
function takeColour(codes: Iterator<number, undefined>): TextColour | undefined {
  const next = (): number | undefined => codes.next().value;
  const kind = next();
  if (kind === 5) return [next()].find(isByte);
  if (kind !== 2) return undefined;
  const [red, green, blue] = [next(), next(), next()];
  return isByte(red) && isByte(green) && isByte(blue) ? [red, green, blue] : undefined;
}

/** `38:2::r:g:b` is `38;2;r;g;b`, and `4:3` a kind of underline. */
function codesOf(parameter: string): number[] {
  const [code = 0, ...details] = parameter.split(':').map(Number);
  if (code === 4) return [details[0] === 0 ? 24 : 4];
  return details[0] === 2 ? [code, 2, ...details.slice(-3)] : [code, ...details];
}

function changeFor(code: number, rest: Iterator<number, undefined>): TextStyle {
  if (code === 38) return { colour: takeColour(rest) };
  if (code === 48) return { background: takeColour(rest) };
  if (code === 58) takeColour(rest);
  if (code === 39) return { colour: undefined };
  if (code === 49) return { background: undefined };
  if (code === 22) return { bold: false, dim: false };
  if (code >= 30 && code <= 37) return { colour: code - 30 };
  if (code >= 90 && code <= 97) return { colour: code - 82 };
  if (code >= 40 && code <= 47) return { background: code - 40 };
  if (code >= 100 && code <= 107) return { background: code - 92 };
  const flag = FLAG_NAMES.find((name) => FLAGS[name] === code || (code > 22 && FLAGS[name] === code - 20));
  return flag ? { [flag]: code < 20 } : PLAIN;
}

/** `parameters` are those of `ESC [ … m`. */
export function applyStyle(before: TextStyle, parameters: string): TextStyle {
  const codes = parameters.split(';').flatMap(codesOf).values();
  let style = before;
  for (const code of codes) style = code === 0 ? PLAIN : { ...style, ...changeFor(code, codes) };
  return style;
}

function colourCodes(colour: TextColour | undefined, first: 30 | 40): number[] {
  if (colour === undefined) return [];
  if (typeof colour !== 'number') return [first + 8, 2, ...colour];
  if (colour < 8) return [first + colour];
  return colour < 16 ? [first + 52 + colour] : [first + 8, 5, colour];
}

/** The parameters that give plain text this style; `""` for none. */
export function styleCode(style: TextStyle): string {
  if (style === PLAIN) return '';
  const flags = FLAG_NAMES.filter((name) => style[name]).map((name) => FLAGS[name]);
  return [...flags, ...colourCodes(style.colour, 30), ...colourCodes(style.background, 40)].join(';');
}
