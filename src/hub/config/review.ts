import { type ConfigKind, launchConfigSchema, type Problem } from '../../../protocol/launch-config.ts';
import { readYamlSource } from '../../system/yaml-source.ts';
import { refuseIgnoredKeys } from './ignored-keys.ts';
import { checkJsonc } from './jsonc.ts';
import { misusedPlaceholders } from './placeholder-names.ts';
import { type Checked, MAX_CONFIG_BYTES, MAX_PROBLEMS, problemAt } from './problems.ts';
import type { Finding } from './unknown-keys.ts';
import { checkWorkerFile } from './worker-file.ts';
import { reviewWorkerSettings } from './worker-review.ts';

/** `problems` keep a file from being saved. `warnings` are about what only the built-in worker ignores or refuses. */
export type Review = { problems: Problem[]; warnings: Problem[] };

/** A session's own copy is not held to this, and starts as it always did. */
const libraryLaunchSchema = launchConfigSchema.superRefine(refuseIgnoredKeys);

const reviewedLaunchSchema = launchConfigSchema.superRefine(({ launcher }, context) => {
  for (const { path, message } of misusedPlaceholders(launcher)) {
    context.addIssue({ code: 'custom', path: ['launcher', ...path], message });
  }
});

function isTooLarge(text: string): boolean {
  return Buffer.byteLength(text) > MAX_CONFIG_BYTES;
}

/** What a start requires of a library file. */
export function checkConfig(kind: ConfigKind, text: string): Checked<unknown> {
  if (isTooLarge(text)) {
    return { problems: [{ line: 1, column: 1, message: `the file is larger than ${MAX_CONFIG_BYTES} bytes` }] };
  }
  return kind === 'launch' ? checkJsonc(text, libraryLaunchSchema) : checkWorkerFile(text, 'library');
}

function inOrder(problems: Problem[]): Problem[] {
  return problems.sort((a, b) => a.line - b.line).slice(0, MAX_PROBLEMS);
}

function reviewWorkerFile(source: string, known: Problem[]): Review {
  const text = source.replace(/^\uFEFF/, '');
  const reading = readYamlSource(text);
  if (reading.fault) return { problems: known, warnings: [] };
  const locate = ({ path, message, isKey }: Finding): Problem =>
    problemAt(text, isKey ? reading.keyOffsetOf(path) : reading.offsetOf(path), message);
  const { errors, warnings } = reviewWorkerSettings(reading.value);
  const marked = new Set(known.map(({ line }) => line));
  const further = errors
    .slice(0, MAX_PROBLEMS)
    .map(locate)
    .filter(({ line }) => !marked.has(line));
  return { problems: inOrder([...known, ...further]), warnings: inOrder(warnings.slice(0, MAX_PROBLEMS).map(locate)) };
}

/**
 * What an editor is told, and a save requires. It goes further than a start does, so that a file which was saved before
 * a check was added still starts.
 */
export function reviewConfig(kind: ConfigKind, text: string): Review {
  const { problems } = checkConfig(kind, text);
  if (kind === 'worker' && !isTooLarge(text)) return reviewWorkerFile(text, problems);
  return { problems: problems.length > 0 ? problems : checkJsonc(text, reviewedLaunchSchema).problems, warnings: [] };
}
