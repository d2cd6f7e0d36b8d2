/** Menus and tooltips mount inside the main landmark, where a screen reader's landmark navigation finds them. */
export function overlayHost(): HTMLElement {
  return document.querySelector('main') ?? document.body;
}
