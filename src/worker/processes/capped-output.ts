const HALF_BYTES = 16 * 1024;

const isContinuation = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

/** Text of any length in fixed space: its first and its last 16 KiB. */
export class CappedOutput {
  bytes = 0;
  #head: Buffer = Buffer.alloc(0);
  #tail: Buffer = Buffer.alloc(0);

  append(text: string): void {
    const chunk = Buffer.from(text);
    const room = HALF_BYTES - this.#head.length;
    this.bytes += chunk.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(room).subarray(-HALF_BYTES)]).subarray(-HALF_BYTES);
  }

  followedBy(text: string): CappedOutput {
    const copy = Object.assign(new CappedOutput(), { bytes: this.bytes });
    copy.#head = this.#head;
    copy.#tail = this.#tail;
    copy.append(text);
    return copy;
  }

  read(): { body: string; truncated: boolean } {
    const omitted = this.bytes - this.#head.length - this.#tail.length;
    if (omitted === 0) return { body: Buffer.concat([this.#head, this.#tail]).toString(), truncated: false };
    // In streaming mode the decoder holds back a character that the cut divides.
    const head = new TextDecoder('utf-8', { ignoreBOM: true }).decode(this.#head, { stream: true });
    const tail = this.#tail.subarray(this.#tail.findIndex((byte) => !isContinuation(byte))).toString();
    return { body: `${head}\n[... ${omitted} bytes omitted ...]\n${tail}`, truncated: true };
  }
}
