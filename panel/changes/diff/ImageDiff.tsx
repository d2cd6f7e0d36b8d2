import { createSignal, type JSX, Show } from 'solid-js';
import type { FileDiff } from '../../../protocol/changes.ts';
import './diff.css';

function ImageSide(props: { label: string; mediaType: string; data: string | null }): JSX.Element {
  return (
    <Show when={props.data} keyed>
      {(data) => {
        const [fact, setFact] = createSignal('');
        return (
          <figure>
            <figcaption class="muted small">
              {props.label} {fact()}
            </figcaption>
            <img
              alt={props.label}
              src={`data:${props.mediaType};base64,${data}`}
              onLoad={({ currentTarget: image }) => setFact(`· ${image.naturalWidth} × ${image.naturalHeight}`)}
              onError={() => setFact('· not a picture that this browser can draw')}
            />
          </figure>
        );
      }}
    </Show>
  );
}

export function ImageDiff(props: { image: NonNullable<FileDiff['image']> }): JSX.Element {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section class="changes-images" aria-label="Pictures" tabindex="0">
      <ImageSide label="Before" mediaType={props.image.mediaType} data={props.image.before} />
      <ImageSide label="After" mediaType={props.image.mediaType} data={props.image.after} />
    </section>
  );
}
