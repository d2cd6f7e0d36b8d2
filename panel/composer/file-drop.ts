import { type Accessor, createSignal, onCleanup } from 'solid-js';

/**
 * Takes files dropped anywhere on the page, since a browser opens a file that misses its target in place of the page.
 * The result says whether files are being held over the page.
 */
export function createFileDrop(onFiles: (files: FileList) => void): Accessor<boolean> {
  /** How many elements the drag has entered and not yet left. */
  const [inside, setInside] = createSignal(0);
  const listening = new AbortController();
  onCleanup(() => listening.abort());

  function on(type: 'dragenter' | 'dragleave' | 'dragover' | 'drop', handle?: (files: FileList) => void): void {
    const listener = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      handle?.(event.dataTransfer.files);
    };
    window.addEventListener(type, listener, { signal: listening.signal });
  }

  on('dragenter', () => setInside(inside() + 1));
  on('dragleave', () => setInside(Math.max(0, inside() - 1)));
  on('dragover');
  on('drop', (files) => {
    setInside(0);
    onFiles(files);
  });
  return () => inside() > 0;
}
