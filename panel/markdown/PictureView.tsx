import ImageIcon from 'lucide-solid/icons/image';
import { createMemo, createSignal, type JSX, Match, Switch } from 'solid-js';
import './markdown.css';

const EMBEDDED = /^data:image\/(?:png|jpeg|gif|webp|avif);base64,/i;

function webHost(address: string): string | null {
  return /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address).host : null;
}

/** An embedded image shows at once. A remote one is fetched only on a click: its address could carry secrets out. */
export function PictureView(props: { src: string; alt: string }): JSX.Element {
  const src = createMemo(() => props.src);
  // Both hold an address, so that a click never covers another one.
  const [allowed, setAllowed] = createSignal<string>();
  const [broken, setBroken] = createSignal<string>();
  const name = (): string => props.alt || 'Image';
  return (
    <Switch
      fallback={
        <span class="chip">
          <ImageIcon />
          <span class="truncate">{name()}</span>
          <span class="muted">cannot be shown</span>
        </span>
      }
    >
      <Match when={broken() !== src() && (EMBEDDED.test(src()) || allowed() === src())}>
        <img class="picture" referrerpolicy="no-referrer" src={src()} alt={name()} onError={() => setBroken(src())} />
      </Match>
      <Match when={broken() !== src() && webHost(src())}>
        {(host) => (
          <button type="button" class="chip" title={src().slice(0, 500)} onClick={() => setAllowed(src())}>
            <ImageIcon />
            <span class="truncate">{name()}</span> <span class="muted truncate">Load from {host()}</span>
          </button>
        )}
      </Match>
    </Switch>
  );
}
