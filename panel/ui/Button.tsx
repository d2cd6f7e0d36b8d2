import { Tooltip } from '@kobalte/core/tooltip';
import { type ComponentProps, type JSX, splitProps } from 'solid-js';
import { overlayHost } from './overlay-host.ts';
import './controls.css';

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
  const tip = (): string | undefined => own.blocked || own.tip;
  return (
    <Tooltip disabled={!tip()} openDelay={400} closeDelay={0} gutter={6} placement="top">
      <Tooltip.Trigger
        {...(rest as object)}
        type={own.type ?? 'button'}
        class={`button ${own.class ?? ''}`}
        data-variant={own.variant ?? 'secondary'}
        data-size={own.size}
        aria-disabled={own.blocked ? true : undefined}
        onClick={(event: MouseEvent) => (own.blocked ? event.preventDefault() : own.onClick?.(event))}
      />
      <Tooltip.Portal mount={overlayHost()}>
        <Tooltip.Content class="tooltip">{tip()}</Tooltip.Content>
      </Tooltip.Portal>
    </Tooltip>
  );
}

/** A button that holds only an icon. `label` is its accessible name and its tooltip. */
export function IconButton(props: ButtonProps & { label: string }): JSX.Element {
  const [own, rest] = splitProps(props, ['label']);
  return <Button variant="ghost" size="sm" tip={own.label} {...rest} aria-label={own.label} data-icon />;
}
