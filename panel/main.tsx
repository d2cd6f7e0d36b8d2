import './ui/base.css';
import { render } from 'solid-js/web';
import { App } from './app/App.tsx';

const root = document.getElementById('panel');
if (root) render(() => <App />, root);
