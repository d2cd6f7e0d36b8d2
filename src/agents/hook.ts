/** How an agent's hook reaches its worker. */

/** Makes `simplex-hub worker` a hook. */
export const HOOK_FLAG = '--agent-hook';
/** Holds the address at which the worker listens, with the secret that it wants. */
export const HOOK_VARIABLE = 'SIMPLEX_HUB_HOOK';
/** An agent lets a call through when its hook times out, so this is beyond any deadline of an approval. */
export const HOOK_TIMEOUT_SECONDS = 2_000_000;
