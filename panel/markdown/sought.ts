import { createContext } from 'solid-js';

/** Whether a text holds the words of the search hit that the reader came for. */
export const SoughtContext = createContext<(text: string) => boolean>(() => false);
