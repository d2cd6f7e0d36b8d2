import { createHash } from 'node:crypto';

const [LC_SEGMENT_64, LC_CODE_SIGNATURE] = [0x19, 0x1d];
const [SUPER_BLOB, CODE_DIRECTORY] = [0xfade0cc0, 0xfade0c02];
const HASHES = { 1: 'sha1', 2: 'sha256' };

function loadCommands(file) {
  const commands = [];
  for (let at = 32; commands.length < file.readUInt32LE(16); at += commands.at(-1).length) {
    commands.push(file.subarray(at, at + file.readUInt32LE(at + 4)));
  }
  return commands;
}

/** The parts of a signature, by slot. */
function blobsOf(signature) {
  const slots = Array.from({ length: signature.readUInt32BE(8) }, (_, index) => 12 + 8 * index);
  return new Map(
    slots.map((at) => {
      const start = signature.readUInt32BE(at + 4);
      return [signature.readUInt32BE(at), signature.subarray(start, start + signature.readUInt32BE(start + 4))];
    }),
  );
}

function directoryFaults(directory, blobs, code) {
  const [hashesAt, , specials, pages, limit] = [16, 20, 24, 28, 32].map((at) => directory.readUInt32BE(at));
  const [size, type, , pageBits] = directory.subarray(36, 40);
  const stored = (slot) => directory.subarray(hashesAt + slot * size, hashesAt + (slot + 1) * size);
  const holds = (slot, bytes) => createHash(HASHES[type]).update(bytes).digest().equals(stored(slot));
  const page = (index) => code.subarray(index << pageBits, (index + 1) << pageBits);
  const wrong = Array.from({ length: pages }, (_, index) => index).filter((index) => !holds(index, page(index)));
  const isCovered = limit === code.length && pages === Math.ceil(limit / 2 ** pageBits);
  return [
    !isCovered && `${limit} of ${code.length} bytes are signed`,
    wrong.length > 0 && `${wrong.length} of ${pages} pages differ from their hashes`,
    ...[...blobs].map(([slot, blob]) => slot > 0 && slot <= specials && !holds(-slot, blob) && `slot ${slot} differs`),
  ];
}

/** What macOS would find wrong with the signature of a 64-bit Mach-O program. */
export function signatureFaults(file) {
  const commands = loadCommands(file);
  const command = commands.find((each) => each.readUInt32LE(0) === LC_CODE_SIGNATURE);
  if (!command) return ['there is no signature'];
  const [start, length] = [command.readUInt32LE(8), command.readUInt32LE(12)];
  const signature = file.subarray(start, start + length);
  if (signature.readUInt32BE(0) !== SUPER_BLOB) return ['the signature is not where the header says'];

  const last = commands.findLast((each) => each.readUInt32LE(0) === LC_SEGMENT_64);
  const segmentEnd = Number(last.readBigUInt64LE(40) + last.readBigUInt64LE(48));
  const blobs = blobsOf(signature);
  const directories = [...blobs.values()].filter((blob) => blob.readUInt32BE(0) === CODE_DIRECTORY);
  return [
    (start + length !== file.length || segmentEnd !== file.length) && 'the signature does not end the file',
    directories.length === 0 && 'there is no code directory',
    ...directories.flatMap((directory) => directoryFaults(directory, blobs, file.subarray(0, start))),
  ].filter(Boolean);
}
