import { readFileSync } from 'node:fs';

/** Whether this process was started to outlive its terminal, as by `nohup`. Ask before handling SIGHUP. */
export function ignoresHangup(): boolean {
  // macOS has no such file; there the sign is that nohup has moved the output off the terminal.
  if (process.platform !== 'linux') return !process.stdout.isTTY && !process.stderr.isTTY;
  // SIGHUP is the lowest bit of a hexadecimal mask.
  return /^SigIgn:\s*\w*[13579bdf]$/m.test(readFileSync('/proc/self/status', 'utf8'));
}
