import { DropdownMenu } from '@kobalte/core/dropdown-menu';
import Check from 'lucide-solid/icons/check';
import { type Component, createSignal, For, type JSX, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { Button, type ButtonProps } from './Button.tsx';
import { overlayHost } from './overlay-host.ts';
import './overlays.css';

export function Menu(props: {
  /** Props of the button that opens the menu. */
  button: Omit<ButtonProps, 'children'> & { 'data-icon'?: boolean; 'data-tone'?: string };
  face: JSX.Element;
  placement?: 'top-start' | 'top-end' | 'bottom-end';
  children: JSX.Element;
}): JSX.Element {
  const [open, setOpen] = createSignal(false);
  return (
    <DropdownMenu
      modal={false}
      gutter={4}
      placement={props.placement ?? 'bottom-end'}
      open={open()}
      onOpenChange={(wanted) => setOpen(wanted && !props.button.blocked)}
    >
      <DropdownMenu.Trigger as={Button} variant="ghost" size="sm" {...(props.button as object)}>
        {props.face}
      </DropdownMenu.Trigger>
      <DropdownMenu.Portal mount={overlayHost()}>
        <DropdownMenu.Content class="menu">{props.children}</DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu>
  );
}

/** Long enough for the menu to close and give focus back, so that a dialog opened by an item can keep it. */
const AFTER_CLOSE_MS = 30;

export function MenuItem(props: {
  icon: Component;
  danger?: boolean;
  onSelect: () => void;
  children: JSX.Element;
}): JSX.Element {
  return (
    <DropdownMenu.Item
      class="menu-item"
      data-danger={props.danger || undefined}
      onSelect={() => setTimeout(props.onSelect, AFTER_CLOSE_MS)}
    >
      <Dynamic component={props.icon} />
      {props.children}
    </DropdownMenu.Item>
  );
}

export const MenuSeparator: Component = DropdownMenu.Separator;

export type MenuChoice<Value> = { value: Value; label: string; detail?: string };

export function MenuChoices<Value extends string>(props: {
  label: string;
  choices: readonly MenuChoice<Value>[];
  value: string | undefined;
  onChange: (value: Value) => void;
}): JSX.Element {
  return (
    <DropdownMenu.RadioGroup value={props.value ?? ''} onChange={(value) => props.onChange(value as Value)}>
      <DropdownMenu.GroupLabel class="menu-label">{props.label}</DropdownMenu.GroupLabel>
      <For each={props.choices}>
        {(choice) => (
          <DropdownMenu.RadioItem class="menu-item" value={choice.value} closeOnSelect>
            <div class="grow">
              <DropdownMenu.ItemLabel>{choice.label}</DropdownMenu.ItemLabel>
              <Show when={choice.detail}>
                <DropdownMenu.ItemDescription class="muted small">{choice.detail}</DropdownMenu.ItemDescription>
              </Show>
            </div>
            <span class="menu-check">
              <DropdownMenu.ItemIndicator as={Check} />
            </span>
          </DropdownMenu.RadioItem>
        )}
      </For>
    </DropdownMenu.RadioGroup>
  );
}
