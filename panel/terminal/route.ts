import { navigate, sessionHref } from '../context/route.ts';

/** Marks a history entry that has one of the panel's own before it. Unlike a variable, it survives a reload. */
const OPENED_FROM_PANEL = 'terminal-opened-from-panel';

export function terminalHref(sessionId: string, terminalId = ''): string {
  return `#/terminal/${sessionId}/${terminalId}`;
}

export function openTerminals(sessionId: string): void {
  navigate(terminalHref(sessionId));
  history.replaceState(OPENED_FROM_PANEL, '');
}

/** Adds no history entry, so that one Back closes the view however many terminals were visited. */
export function rememberTerminal(sessionId: string, terminalId: string): void {
  history.replaceState(history.state, '', terminalHref(sessionId, terminalId));
}

export function leaveTerminals(sessionId: string): void {
  if (history.state === OPENED_FROM_PANEL) history.back();
  else location.replace(sessionHref(sessionId));
}
