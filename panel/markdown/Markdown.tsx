import { type Accessor, createMemo, Index, type JSX, Match, Switch } from 'solid-js';
import { insert } from 'solid-js/web';
import { CodeBlock } from './CodeBlock.tsx';
import { Paged } from './Paged.tsx';
import { Picture } from './Picture.tsx';
import { openFence } from './pages.ts';
import { type Block, parseBlocks, sanitize } from './parse.ts';
import './markdown.css';

/** Untrusted Markdown of any length. `growing` marks a text that is still being written. */
export function Markdown(props: { text: string; growing?: boolean }): JSX.Element {
  const text = createMemo(() => props.text);
  return (
    <Paged text={text()} growing={props.growing}>
      {(part, start) => {
        const before = createMemo(() => text().slice(0, start()));
        const fence = createMemo(() => openFence(before()));
        const blocks = createMemo(() => parseBlocks(fence() + part()));
        return (
          <div class="markdown">
            <Index each={blocks()}>
              {(block, index) => <BlockView block={block} growing={props.growing && index === blocks().length - 1} />}
            </Index>
          </div>
        );
      }}
    </Paged>
  );
}

function BlockView(props: { block: Accessor<Block>; growing?: boolean }): JSX.Element {
  const text = createMemo(() => props.block().text);
  const language = (): string => {
    const block = props.block();
    return block.type === 'code' ? block.language : '';
  };
  return (
    <Switch fallback={<p class="plain-text">{text()}</p>}>
      <Match when={props.block().type === 'code'}>
        <CodeBlock code={text()} language={language()} growing={props.growing} />
      </Match>
      <Match when={props.block().type === 'html'}>{draw(text())}</Match>
    </Switch>
  );
}

/** Sanitised elements, with the panel's own components in place of code and images. */
function draw(html: string): Node[] {
  const fragment = sanitize(html);
  for (const link of fragment.querySelectorAll('a')) {
    if (link.hasAttribute('href')) Object.assign(link, { target: '_blank', rel: 'noreferrer' });
    else link.replaceWith(...link.childNodes);
  }
  for (const table of fragment.querySelectorAll('table')) table.tabIndex = 0;
  for (const pre of fragment.querySelectorAll('pre')) {
    const language = pre.firstElementChild?.className.replace('language-', '') ?? '';
    const code = pre.textContent.replace(/\n$/, '');
    const slot = document.createElement('div');
    insert(slot, <CodeBlock code={code} language={language} />);
    pre.replaceWith(slot);
  }
  for (const slot of fragment.querySelectorAll<HTMLElement>('[data-image]')) {
    const { image = '', alt = '' } = slot.dataset;
    // A badge is an image inside a link: the link is what matters, and links cannot nest.
    if (slot.closest('a')) slot.replaceWith(decodeURIComponent(alt) || 'Image');
    else insert(slot, <Picture src={decodeURIComponent(image)} alt={decodeURIComponent(alt)} />);
  }
  return [...fragment.childNodes].filter((node) => node.nodeType === Node.ELEMENT_NODE);
}
