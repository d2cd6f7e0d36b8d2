/** `simplex-hub/client`, for Node 20 and Bun. */
import NodeWebSocket from 'ws';
import type { PromptOutcome } from '../../protocol/requests.ts';
import type { Comparison } from '../../protocol/tries.ts';
import { type ConnectOptions, type HubConnection, connect as openSocket } from './core.ts';
import { findHub, type HubLocation } from './discover.ts';
import { probeHub } from './probe.ts';
import { type Prompt, prompt } from './prompt.ts';
import { type TryEach, tryEach } from './tries.ts';

export type { Approval, Decision } from '../../protocol/approvals.ts';
export type {
  ChangedFile,
  ChangeList,
  ChangeSummary,
  CheckoutView,
  Checkpoint,
  CheckResult,
  CheckVerdict,
  DiffHunk,
  FileDiff,
  FileStatus,
  LandingPhase,
  LandingProgress,
  LandingState,
  LandingView,
  LandResult,
  LineComment,
  Overlap,
  PushResult,
  RestoreResult,
  UpdateResult,
} from '../../protocol/changes.ts';
export type { Entry } from '../../protocol/entries.ts';
export type { OpenQuestion, UserAnswer } from '../../protocol/questions.ts';
export type { RequestView } from '../../protocol/requests.ts';
export type { Session, SessionSpec } from '../../protocol/session.ts';
export type { Discarded, StartedTries, TriesSummary, Try, TryLandResult } from '../../protocol/tries.ts';
export type { ApprovalAnswer, ApprovalHandler } from './approver.ts';
export { type AppRouter, errorCode, type HubClient } from './core.ts';
export { type ProjectCommandApproval, projectCommandOf } from './project-commands.ts';
export type { Comparison, HubLocation, Prompt, PromptOutcome, TryEach };
export { findHub };

export type Hub = HubConnection & {
  url: string;
  /** Where the hub was found; `undefined` if it was named by its URL. */
  dataDir: string | undefined;
  /** Sends a prompt, hands its approvals to `onApproval`, and resolves when its run has ended. */
  prompt(request: Prompt): Promise<PromptOutcome>;
  /** Gives one task to several agents or models, and compares them once all have ended. */
  tryEach(request: TryEach): Promise<Comparison>;
};

/**
 * Finds a hub and connects to it, or rejects with the reason. The connection then survives restarts of the hub, and
 * keeps the process alive until it is closed.
 */
export async function connect(options: HubLocation & Pick<ConnectOptions, 'onState'> = {}): Promise<Hub> {
  const { url, token, dataDir } = await probeHub(options);
  const Socket = globalThis.WebSocket ?? (NodeWebSocket as unknown as typeof WebSocket);
  const connection = openSocket({ url, token, onState: options.onState, WebSocket: Socket });
  return {
    ...connection,
    url,
    dataDir,
    prompt: (request) => prompt(connection.client, request),
    tryEach: (request) => tryEach(connection.client, request),
  };
}
