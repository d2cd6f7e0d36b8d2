import Box from 'lucide-solid/icons/box';
import ChevronDown from 'lucide-solid/icons/chevron-down';
import Shield from 'lucide-solid/icons/shield';
import type { Accessor, Component } from 'solid-js';
import { createStored } from '../hub/stored.ts';
import { MODE_LABELS, MODE_MEANINGS } from '../modes/mode-choices.ts';
import { Menu, MenuChoices } from '../ui/Menu.tsx';

/** Approve is not among them: nobody should get it because they once chose it for another task. */
const MODES = ['ask', 'auto'] as const;
type FirstMode = (typeof MODES)[number];

export function createModeChoice(): { value: Accessor<FirstMode>; Selector: Component } {
  const [chosen, choose] = createStored<FirstMode>('last-mode', 'ask');
  const value = (): FirstMode => (chosen() === 'auto' ? 'auto' : 'ask');
  return {
    value,
    Selector: () => (
      <Menu
        button={{ class: 'start-chip', 'aria-label': `Mode: ${MODE_LABELS[value()]}` }}
        face={
          <>
            {value() === 'auto' ? <Box /> : <Shield />}
            {MODE_LABELS[value()]}
            <ChevronDown />
          </>
        }
      >
        <MenuChoices
          label="Calls that need confirmation"
          choices={MODES.map((mode) => ({
            value: mode,
            label: MODE_LABELS[mode],
            detail: MODE_MEANINGS[mode],
          }))}
          value={value()}
          onChange={choose}
        />
      </Menu>
    ),
  };
}
