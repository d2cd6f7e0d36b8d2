import { type ComponentProps, createSignal, createUniqueId, type JSX, onCleanup, Show, splitProps } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { popups } from './load-popups.ts';
import './controls.css';

const TIP_AFTER_MS = 400;

export type ButtonProps = Omit<ComponentProps<'button'>, 'onClick' | 'disabled' | 'type'> & {
  variant?: 'primary' | 'secondary' | 'ghost' | 'danger';
  size?: 'sm' | 'md';
  type?: 'button' | 'submit';
  tip?: string;
  /** Why the button cannot act now. It stays focusable, so that the reason can be read. */
  blocked?: string | false | null;
  onClick?: (event: MouseEvent) => void;
};

export function Button(props: ButtonProps): JSX.Element {
  const [own, rest] = splitProps(props, ['variant', 'size', 'type', 'tip', 'blocked', 'onClick', 'class']);
  const tipId = createUniqueId();
  const [tipAnchor, setTipAnchor] = createSignal<HTMLElement>();
  const tip = (): string | undefined => own.blocked || own.tip;
  let timer: ReturnType<typeof setTimeout> | undefined;
  /** A button that appears under a resting pointer is entered too, so its tip waits for a move. */
  let justEntered = false;

  function hideTip(): void {
    clearTimeout(timer);
    setTipAnchor(undefined);
  }
  function showTipSoon(button: HTMLElement): void {
    clearTimeout(timer);
    timer = setTimeout(setTipAnchor, TIP_AFTER_MS, button);
  }
  onCleanup(() => clearTimeout(timer));

  return (
    <>
      <button
        {...rest}
        type={own.type ?? 'button'}
        class={`button ${own.class ?? ''}`}
        data-variant={own.variant ?? 'secondary'}
        data-size={own.size}
        aria-disabled={own.blocked ? true : undefined}
        aria-describedby={tip() && tipAnchor() ? tipId : undefined}
        onPointerEnter={(event) => {
          justEntered = event.pointerType === 'mouse';
        }}
        onPointerMove={(event) => {
          if (justEntered) showTipSoon(event.currentTarget);
          justEntered = false;
        }}
        onFocus={({ currentTarget: button }) => button.matches(':focus-visible') && showTipSoon(button)}
        onPointerLeave={hideTip}
        onBlur={hideTip}
        onClick={(event) => {
          hideTip();
          if (!own.blocked) return own.onClick?.(event);
          event.preventDefault();
          // A finger cannot hover, so a tap shows the reason too.
          setTipAnchor(event.currentTarget);
        }}
      />
      <Show when={tip() ? tipAnchor() : undefined} keyed>
        {(anchor) => (
          <Dynamic component={popups()?.TooltipPopup} id={tipId} anchor={anchor} onClose={hideTip}>
            {tip()}
          </Dynamic>
        )}
      </Show>
    </>
  );
}

/** A button that holds only an icon. `label` is its accessible name and its tooltip. */
export function IconButton(props: ButtonProps & { label: string }): JSX.Element {
  const [own, rest] = splitProps(props, ['label']);
  return <Button variant="ghost" size="sm" tip={own.label} {...rest} aria-label={own.label} data-icon />;
}
