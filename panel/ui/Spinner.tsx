import LoaderCircle from 'lucide-solid/icons/loader-circle';
import type { JSX } from 'solid-js';
import './controls.css';

/** Decoration only: put words beside it. */
export function Spinner(): JSX.Element {
  return <LoaderCircle class="spinner" />;
}
