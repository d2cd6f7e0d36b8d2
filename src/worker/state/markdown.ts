import type { Content } from '../../../protocol/content.ts';
import { renderSections, type SavedState, type SavedStep, type SavedTurn } from './snapshot.ts';

function renderParts(parts: Content[]): string {
  return parts.map((part) => (part.modality === 'text' ? part.raw : `[${part.modality} attachment]`)).join('\n\n');
}

function indented(text: string): string {
  return text.trimEnd().replace(/^/gm, '    ');
}

function renderStep({ model_response, invoke_returns = [] }: SavedStep): string[] {
  return [
    '### Assistant',
    renderParts(model_response.content),
    ...(model_response.invokes ?? []).flatMap((call) => [
      `#### ${call.name}`,
      indented(JSON.stringify(call.arguments ?? {})),
      indented(invoke_returns.find(({ query }) => query.id === call.id)?.output.raw ?? '(no result recorded)'),
    ]),
  ];
}

export function renderTurns(turns: SavedTurn[]): string {
  return turns
    .flatMap((turn, index) => [
      `## Turn ${index + 1}`,
      turn.internal_input ? '### Resumed after compaction' : '### User',
      renderParts(turn.user_input.content),
      ...turn.agent_loop_step.flatMap(renderStep),
    ])
    .filter(Boolean)
    .join('\n\n');
}

/** A copy for people to read. It leaves out reasoning and attachments, and cannot be restored from. */
export function renderSnapshot({ meta, system_prompt, turns }: SavedState): string {
  const prompt = indented(renderSections(system_prompt.sections));
  return `# Session ${meta.session_id}\n\n## System prompt\n\n${prompt}\n\n${renderTurns(turns)}\n`;
}
