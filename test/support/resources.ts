import { readdirSync, readFileSync } from 'node:fs';

export const residentMb = (pid) => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

export const descriptorCount = (pid) => readdirSync(`/proc/${pid}/fd`).length;

/** Live processes whose environment holds `NAME=value`, which everything that a marked hub starts inherits. */
export function processesMarked(variable) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .filter((pid) => {
      try {
        return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(variable);
      } catch {
        return false;
      }
    })
    .map(Number);
}
