/** The system calls that namespaces and read-only mounts do not make safe, as a classic BPF program. */

const MACHINES = {
  x64: {
    audit: 0xc000003e,
    calls: { socket: 41, socketpair: 53, ioctl: 16, clone: 56, unshare: 272, keyring: [248, 249, 250] },
  },
  arm64: {
    audit: 0xc00000b7,
    calls: { socket: 198, socketpair: 199, ioctl: 29, clone: 220, unshare: 97, keyring: [217, 218, 219] },
  },
};
const IO_URING_SETUP = 425;
const CLONE3 = 435;
const X32_CALLS = 0x40000000;

const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];
const [SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK] = [1, 5, 0xf];
const [TIOCSTI, TIOCLINUX] = [0x5412, 0x541c];
const CLONE_NEWUSER = 0x10000000;
const [EPERM, EACCES, ENOSYS] = [1, 13, 38];

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];

const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const loadArgument = (index: number): Instruction => load(16 + 8 * index);
const mask = (bits: number): Instruction => [0x54, 0, 0, bits];
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x50000 | errno];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff0000];
const KILL: Instruction = [0x06, 0, 0, 0x80000000];

const ifEqual = (value: number, ...then: Instruction[]): Instruction[] => [[0x15, 0, then.length, value], ...then];
const ifAnyBit = (bits: number, then: Instruction): Instruction[] => [[0x45, 0, 1, bits], then];
const ifAmong = (values: number[], then: Instruction): Instruction[] => values.flatMap((value) => ifEqual(value, then));

/** Throws on a processor that it does not know. */
export function seccompProgram(): Buffer {
  if (process.arch !== 'x64' && process.arch !== 'arm64') throw new Error(`${process.arch} is not supported`);
  const { audit, calls } = MACHINES[process.arch];
  const noUserNamespace = [loadArgument(0), ...ifAnyBit(CLONE_NEWUSER, fail(EPERM)), ALLOW];
  const program: Instruction[] = [
    // The calls of another architecture have other numbers.
    load(4),
    [0x15, 1, 0, audit],
    KILL,
    load(0),
    ...ifAnyBit(X32_CALLS, fail(ENOSYS)),
    // A Unix socket can be reached through a read-only mount, and a vsock from any namespace.
    ...ifEqual(calls.socket, loadArgument(0), ...ifAmong([AF_INET, AF_INET6, AF_NETLINK], ALLOW), fail(EACCES)),
    // One of a pair of datagram sockets can still send to any path.
    ...ifEqual(
      calls.socketpair,
      loadArgument(1),
      mask(SOCK_TYPE_MASK),
      ...ifAmong([SOCK_STREAM, SOCK_SEQPACKET], ALLOW),
      fail(EACCES),
    ),
    ...ifEqual(calls.ioctl, loadArgument(1), ...ifAmong([TIOCSTI, TIOCLINUX], fail(EPERM)), ALLOW),
    // From a mount namespace of its own, a process could rename what is a mount point in this one.
    ...ifEqual(calls.clone, ...noUserNamespace),
    ...ifEqual(calls.unshare, ...noUserNamespace),
    // These two keep their arguments where a filter cannot look. Callers fall back to older calls.
    ...ifAmong([CLONE3, IO_URING_SETUP], fail(ENOSYS)),
    ...ifAmong(calls.keyring, fail(EPERM)),
    ALLOW,
  ];
  const bytes = Buffer.alloc(program.length * 8);
  for (const [index, [code, ifTrue, ifFalse, operand]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8);
    bytes.set([ifTrue, ifFalse], index * 8 + 2);
    bytes.writeUInt32LE(operand, index * 8 + 4);
  }
  return bytes;
}
