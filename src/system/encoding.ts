/** How a file's bytes stand for text, as far as they say so themselves. Nothing is guessed. */
import { isUtf8 } from 'node:buffer';

/** `other` is Latin-1, Shift-JIS or the like, of which only the ASCII can be trusted. */
export type FileEncoding = 'utf-8' | 'utf-16le' | 'utf-16be' | 'other' | 'binary';

/** `bytes` are UTF-8 if the file is UTF-16, and otherwise the file's own. */
export type DecodedFile = { encoding: FileEncoding; bytes: Buffer };

function fromUtf16(file: Buffer): DecodedFile | null {
  const mark = file.length % 2 === 0 && file.length > 0 ? file.readUInt16BE(0) : 0;
  if (mark !== 0xfffe && mark !== 0xfeff) return null;
  const text = (mark === 0xfeff ? Buffer.from(file).swap16() : file).toString('utf16le');
  if (!text.isWellFormed() || text.includes('\0')) return null;
  return { encoding: mark === 0xfeff ? 'utf-16be' : 'utf-16le', bytes: Buffer.from(text) };
}

export function decodeFile(file: Buffer): DecodedFile {
  const wide = fromUtf16(file);
  if (wide) return wide;
  if (file.includes(0)) return { encoding: 'binary', bytes: file };
  return { encoding: isUtf8(file) ? 'utf-8' : 'other', bytes: file };
}

export function encodeFile({ encoding, bytes }: DecodedFile): Buffer {
  if (encoding !== 'utf-16le' && encoding !== 'utf-16be') return bytes;
  const wide = Buffer.from(bytes.toString(), 'utf16le');
  return encoding === 'utf-16be' ? wide.swap16() : wide;
}

export function readableText(file: Buffer): string {
  return decodeFile(file).bytes.toString();
}
