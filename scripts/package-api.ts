/**
 * `AppRouter`'s declarations name the whole server. This spells out each procedure's input and output instead, so that
 * the declaration of `api` stands alone and can be published in their place.
 */
import type { AnyTRPCProcedure, inferProcedureInput, inferProcedureOutput } from '@trpc/server';
import type { AppRouter } from '../router/app.ts';

type Spelled<Value> = Value extends object ? { [Key in keyof Value]: Spelled<Value[Key]> } : Value;
type Yielded<Value> = Value extends AsyncIterable<infer Item> ? Item : Value;

type Described<Routes> = Routes extends AnyTRPCProcedure
  ? {
      $type: Routes['_def']['type'];
      input: Spelled<inferProcedureInput<Routes>>;
      output: Spelled<Yielded<inferProcedureOutput<Routes>>>;
    }
  : { [Name in keyof Routes]: Described<Routes[Name]> };

declare function describe(): {
  routes: Described<AppRouter['_def']['record']>;
  errorShape: Spelled<AppRouter['_def']['_config']['$types']['errorShape']>;
};

export const api = describe();
