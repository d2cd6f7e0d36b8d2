/** Checked by the compiler alone: the table of scopes names every procedure, and nothing else. */
import type { PROCEDURE_SCOPES } from './access/procedure-scopes.ts';
import type { AppRouter } from './app.ts';

type Routers = AppRouter['_def']['record'];
type Path = { [Name in keyof Routers]: `${Name}.${keyof Routers[Name] & string}` }[keyof Routers];
type Declared = keyof typeof PROCEDURE_SCOPES;
type None<Paths extends never> = Paths;

/** An error here names a procedure to enter in `access/procedure-scopes.ts`. */
export type WithoutScope = None<Exclude<Path, Declared>>;
export type WithoutProcedure = None<Exclude<Declared, Path>>;
