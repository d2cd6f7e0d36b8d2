import ImageIcon from 'lucide-solid/icons/image';
import { createSignal, type JSX, Match, Switch } from 'solid-js';
import './markdown.css';

const EMBEDDED = /^data:image\/(?:png|jpeg|gif|webp|avif);base64,/i;

function webHost(address: string): string | null {
  return /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address).host : null;
}

/** An embedded image shows at once. A remote one is fetched only on a click: its address could carry secrets out. */
export function Picture(props: { src: string; alt: string }): JSX.Element {
  const [broken, setBroken] = createSignal(false);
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
      <Match when={EMBEDDED.test(props.src) && !broken()}>
        <img class="picture" src={props.src} alt={name()} onError={() => setBroken(true)} />
      </Match>
      <Match when={webHost(props.src)}>
        {(host) => (
          <a class="chip" href={props.src} title={props.src.slice(0, 500)} target="_blank" rel="noreferrer">
            <ImageIcon />
            <span class="truncate">{name()}</span>
            <span class="muted truncate">Open from {host()}</span>
          </a>
        )}
      </Match>
    </Switch>
  );
}
