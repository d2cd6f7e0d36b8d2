/** For a control that is about to go away. On a touch screen it does nothing, since that would raise the keyboard. */
export function returnToComposer(): void {
  if (matchMedia('(hover: hover)').matches) focusComposer();
}

export function focusComposer(): void {
  document.querySelector<HTMLElement>('.composer textarea')?.focus();
}
