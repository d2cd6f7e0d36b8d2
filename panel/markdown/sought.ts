import { type Accessor, createContext } from 'solid-js';

/** The words of the search hit that the reader came for, inside the row that holds it. */
export const SoughtContext = createContext<Accessor<RegExp | undefined>>(() => undefined);
