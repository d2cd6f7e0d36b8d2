import { type Accessor, createSignal, onCleanup } from 'solid-js';

/** `#/s/demo?at=7` is page `s`, path `['demo']` and the query `at=7`. The home page is `''`. */
export type Route = { page: string; path: string[]; query: URLSearchParams };

export function parseRoute(hash: string): Route {
  const [, pathname = '', search] = /^#?\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
  const [page = '', ...path] = pathname.split('/').filter(Boolean);
  return { page, path, query: new URLSearchParams(search) };
}

export function sessionHref(id: string, at?: number): string {
  return at === undefined ? `#/s/${id}` : `#/s/${id}?at=${at}`;
}

export function navigate(href: string): void {
  location.hash = href;
}

export function createRoute(): Accessor<Route> {
  const [route, setRoute] = createSignal(parseRoute(location.hash));
  const update = (): void => void setRoute(parseRoute(location.hash));
  window.addEventListener('hashchange', update);
  onCleanup(() => window.removeEventListener('hashchange', update));
  return route;
}
