import './ui/base.css';
import { render } from 'solid-js/web';
import { App } from './shell/App.tsx';
import { loadPopupsOnFirstTouch } from './ui/load-popups.ts';

// Zod, which loads later, would probe for `eval`, and the page's policy reports that as a violation.
Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });
loadPopupsOnFirstTouch();
const root = document.getElementById('panel');
if (root) render(() => <App />, root);
