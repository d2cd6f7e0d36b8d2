import './ui/base.css';
import { render } from 'solid-js/web';
import { App } from './shell/App.tsx';
import { loadPopupsOnFirstTouch } from './ui/load-popups.ts';

loadPopupsOnFirstTouch();
const root = document.getElementById('panel');
if (root) render(() => <App />, root);
