/** The page that a terminal has just given way to. */
let afterTerminal: string | undefined;

/** Keys meant for the terminal may still be coming, so no field of the page that follows takes the focus unasked. */
export function holdAutofocus(): void {
  afterTerminal = location.hash;
}

/** Focuses a page's main field as the page opens. */
export function autofocus(field: HTMLElement | undefined): void {
  if (afterTerminal === location.hash) return;
  afterTerminal = undefined;
  field?.focus();
}
