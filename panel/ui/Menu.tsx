import { type Component, createContext, createSignal, createUniqueId, type JSX, Show, useContext } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { Button, type ButtonProps } from './Button.tsx';
import { loadPopups, popups } from './load-popups.ts';
import './overlays.css';

export type MenuPlacement = 'top-start' | 'top-end' | 'bottom-end';
export type MenuItemProps = { icon: Component; danger?: boolean; onSelect: () => void; children: JSX.Element };
/** `blocked` says why it cannot be chosen, in place of the detail. */
export type MenuChoice<Value> = { value: Value; label: string; detail?: string; blocked?: string | false };
export type MenuChoicesProps<Value> = {
  label: string;
  choices: readonly MenuChoice<Value>[];
  value: string | undefined;
  onChange: (value: Value) => void;
};

const CloseContext = createContext<() => void>();

export function Menu(props: {
  /** Props of the button that opens the menu. */
  button: Omit<ButtonProps, 'children'> & { 'data-icon'?: boolean; 'data-tone'?: string };
  face: JSX.Element;
  placement?: MenuPlacement;
  children: JSX.Element;
}): JSX.Element {
  const id = createUniqueId();
  const [anchor, setAnchor] = createSignal<HTMLElement | null>(null);

  function open(): void {
    loadPopups();
    setAnchor(document.getElementById(id));
  }

  function close(): void {
    const button = anchor();
    setAnchor(null);
    if (document.activeElement === document.body) button?.focus();
  }

  return (
    <>
      <Button
        variant="ghost"
        size="sm"
        {...props.button}
        id={id}
        aria-haspopup="menu"
        aria-expanded={anchor() !== null}
        data-expanded={anchor() ? '' : undefined}
        onClick={() => (anchor() ? close() : open())}
        onKeyDown={(event) => event.key === 'ArrowDown' && !props.button.blocked && open()}
      >
        {props.face}
      </Button>
      <Show when={anchor()} keyed>
        {(button) => (
          <CloseContext.Provider value={close}>
            <Dynamic
              component={popups()?.MenuPopup}
              anchor={button}
              placement={props.placement ?? 'bottom-end'}
              onClose={close}
            >
              {props.children}
            </Dynamic>
          </CloseContext.Provider>
        )}
      </Show>
    </>
  );
}

/** The menu closes first, so that a dialog opened by the item gives the focus back to the menu's button. */
export function MenuItem(props: MenuItemProps): JSX.Element {
  const close = useContext(CloseContext);
  function select(): void {
    close?.();
    props.onSelect();
  }
  return <Dynamic component={popups()?.Item} {...props} onSelect={select} />;
}

export function MenuChoices<Value extends string>(props: MenuChoicesProps<Value>): JSX.Element {
  return (
    <Dynamic component={popups()?.RadioItems} {...props} onChange={(value: string) => props.onChange(value as Value)} />
  );
}
