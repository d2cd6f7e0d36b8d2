import ChevronDown from 'lucide-solid/icons/chevron-down';
import CircleAlert from 'lucide-solid/icons/circle-exclamation-point';
import { type Component, createSignal, type JSX, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { Button } from '../ui/Button.tsx';

type ChipProps = { section: string; name: string; icon: Component; isLacking?: boolean; children: string };

/** The choices under the start box. Each is a chip that opens its fields, and one is open at a time. */
export type Sections = {
  Chip: Component<ChipProps>;
  Section: Component<{ id: string; children: JSX.Element }>;
  isOpen: () => boolean;
  /** Opens it, and puts the focus in the field that was refused, or else the first. */
  show: (id: string) => void;
  /** Opens it unless another is open, and leaves the focus alone. */
  offer: (id: string) => void;
  open: (id: string) => void;
  close: () => void;
};

export function createSections(): Sections {
  const [open, setOpen] = createSignal<string>();

  function show(id: string): void {
    setOpen(id);
    const section = document.querySelector('.start-section');
    const field =
      section?.querySelector<HTMLElement>('[aria-invalid=true]') ??
      section?.querySelector<HTMLElement>(':is(input, select):enabled');
    field?.focus();
    if (field instanceof HTMLInputElement) field.select();
  }

  return {
    isOpen: () => open() !== undefined,
    show,
    offer: (id) => void setOpen(open() ?? id),
    open: (id) => void setOpen(id),
    close: () => void setOpen(undefined),
    Chip: (props) => (
      <Button
        class="start-chip"
        variant="ghost"
        size="sm"
        aria-label={`${props.name}: ${props.children}`}
        aria-expanded={open() === props.section}
        data-expanded={open() === props.section ? '' : undefined}
        data-tone={props.isLacking ? 'attention' : undefined}
        onClick={() => (open() === props.section ? setOpen(undefined) : show(props.section))}
      >
        <Dynamic component={props.isLacking ? CircleAlert : props.icon} />
        <span class="truncate">{props.children}</span>
        <ChevronDown />
      </Button>
    ),
    Section: (props) => (
      <Show when={open() === props.id}>
        <div class="start-section stack">{props.children}</div>
      </Show>
    ),
  };
}
