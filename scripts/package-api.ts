/**
 * `AppRouter`'s declarations name the whole server. This spells out each procedure's input and output instead, so that
 * the declaration of `api` stands alone and can be published in their place.
 */
import type { AnyTRPCProcedure, inferProcedureInput, inferProcedureOutput } from '@trpc/server';
import type { AppRouter } from '../router/app.ts';

/** The same type without its names. Remapping keys and boxing members make the compiler forget where they came from. */
type Spelled<Value> = unknown extends Value ? Value : Boxed<Value>[0];
type Boxed<Value> = Value extends readonly unknown[]
  ? [{ [Index in keyof Value]: Spelled<Value[Index]> }]
  : Value extends object
    ? [{ [Key in keyof Value as `${Key & string}`]: Spelled<Value[Key]> }]
    : [Value];
type Yielded<Value> = Value extends AsyncIterable<infer Item> ? Item : Value;

type Described<Routes> = Routes extends AnyTRPCProcedure
  ? {
      $type: Routes['_def']['type'];
      input: Spelled<inferProcedureInput<Routes>>;
      output: Spelled<Yielded<inferProcedureOutput<Routes>>>;
    }
  : { [Name in keyof Routes]: Described<Routes[Name]> };

declare function describe<Routes, Shape>(): { routes: Described<Routes>; errorShape: Spelled<Shape> };

// An inferred type is written out in full, where an annotation would be copied as it stands.
export const api = describe<AppRouter['_def']['record'], AppRouter['_def']['_config']['$types']['errorShape']>();
