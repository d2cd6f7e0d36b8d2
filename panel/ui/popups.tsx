/** The Kobalte half of `Menu`, of toasts and of a button's tooltip. A popup is open for as long as it is mounted. */
import { DropdownMenu } from '@kobalte/core/dropdown-menu';
import { Toast, toaster } from '@kobalte/core/toast';
import { Tooltip } from '@kobalte/core/tooltip';
import Check from 'lucide-solid/icons/check';
import { type Component, For, type JSX, onCleanup, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import type { MenuChoicesProps, MenuItemProps, MenuPlacement } from './Menu.tsx';

type PopupProps = { anchor: HTMLElement; onClose: () => void; children: JSX.Element };

/** Stands in for a Kobalte trigger: it draws nothing, and hands over a button that is already on the page. */
function adopting(anchor: HTMLElement): Component<{ ref?: unknown }> {
  return (props) => {
    const hand = props.ref as (element: HTMLElement | undefined) => void;
    hand(anchor);
    // A moment after a menu has gone, Kobalte focuses its trigger, even if a dialog has the focus by then.
    onCleanup(() => hand(undefined));
    return null;
  };
}

/** Inside the main landmark, a screen reader's landmark navigation finds a popup. */
function host(): HTMLElement {
  return document.querySelector('main') ?? document.body;
}

export function TooltipPopup(props: PopupProps & { id: string }): JSX.Element {
  return (
    <Tooltip open gutter={6} placement="top" onOpenChange={(open) => open || props.onClose()}>
      <Tooltip.Trigger as={adopting(props.anchor)} />
      <Tooltip.Portal mount={host()}>
        <Tooltip.Content id={props.id} class="tooltip">
          {props.children}
        </Tooltip.Content>
      </Tooltip.Portal>
    </Tooltip>
  );
}

export function MenuPopup(props: PopupProps & { placement: MenuPlacement }): JSX.Element {
  let byKeyboard = props.anchor.matches(':focus-visible');
  // Opened from the keyboard, a menu starts on its first item.
  function onFocus({ currentTarget: menu }: { currentTarget: HTMLElement }): void {
    if (byKeyboard) queueMicrotask(() => menu.querySelector<HTMLElement>('.menu-item')?.focus());
    byKeyboard = false;
  }
  return (
    <DropdownMenu
      open
      modal={false}
      gutter={4}
      placement={props.placement}
      onOpenChange={(open) => open || props.onClose()}
    >
      <DropdownMenu.Trigger id={props.anchor.id} as={adopting(props.anchor)} />
      <DropdownMenu.Portal mount={host()}>
        <DropdownMenu.Content class="menu" onFocus={onFocus} onCloseAutoFocus={(event) => event.preventDefault()}>
          {props.children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu>
  );
}

export function Item(props: MenuItemProps): JSX.Element {
  return (
    <DropdownMenu.Item
      class="menu-item"
      closeOnSelect={false}
      data-danger={props.danger || undefined}
      onSelect={props.onSelect}
    >
      <Dynamic component={props.icon} />
      {props.children}
    </DropdownMenu.Item>
  );
}

export function RadioItems(props: MenuChoicesProps<string>): JSX.Element {
  return (
    <DropdownMenu.RadioGroup value={props.value ?? ''} onChange={props.onChange}>
      <DropdownMenu.GroupLabel class="menu-label">{props.label}</DropdownMenu.GroupLabel>
      <For each={props.choices}>
        {(choice) => (
          <DropdownMenu.RadioItem class="menu-item" value={choice.value} disabled={!!choice.blocked} closeOnSelect>
            <div class="grow">
              <DropdownMenu.ItemLabel>{choice.label}</DropdownMenu.ItemLabel>
              <Show when={choice.blocked || choice.detail}>
                <DropdownMenu.ItemDescription class="muted small">
                  {choice.blocked || choice.detail}
                </DropdownMenu.ItemDescription>
              </Show>
            </div>
            <span class="menu-check">
              <Show when={choice.value === props.value}>
                <Check />
              </Show>
            </span>
          </DropdownMenu.RadioItem>
        )}
      </For>
    </DropdownMenu.RadioGroup>
  );
}

export function ToastRegion(props: { limit: number }): JSX.Element {
  return (
    <Toast.Region duration={8000} limit={props.limit}>
      <Toast.List as="div" class="toasts" />
    </Toast.Region>
  );
}

export function showToast(isUrgent: boolean, content: (dismiss: () => void) => JSX.Element): void {
  toaster.show((props) => (
    <Toast as="div" toastId={props.toastId} class="toast" priority={isUrgent ? 'high' : 'low'}>
      {content(() => toaster.dismiss(props.toastId))}
    </Toast>
  ));
}
