import type { Environment } from '../settings/secrets.ts';
import { SECRET_VARIABLE_NAME, SECRET_VARIABLE_VALUE } from './policy/places.ts';

/** They name sockets and proxies of the host, which cannot be reached, or places that cannot be written. */
const HOST_VARIABLE =
  /_proxy$|^npm_config_(noproxy|cache)$|^(TMUX|TMUX_PANE|DISPLAY|WAYLAND_DISPLAY|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR)$/i;
/** How long a client waits for an answer, of which a person may need most. */
const PATIENCE_SECONDS = 600;

/** `kept` is the operator's `sandbox.env`. */
export function withoutSecretVariables(environment: Environment, kept: string[]): Environment {
  const isLeftOut = (name: string, value = ''): boolean =>
    SECRET_VARIABLE_NAME.test(name) || SECRET_VARIABLE_VALUE.test(value) || HOST_VARIABLE.test(name);
  // Git refuses to start if one of a numbered set of its variables is missing.
  const losesGitSetting = Object.entries(environment).some(
    ([name, value = '']) =>
      /^GIT_CONFIG_(KEY|VALUE)_/.test(name) && (SECRET_VARIABLE_VALUE.test(value) || /extraheader/i.test(value)),
  );
  const entries = Object.entries(environment).filter(([name, value]) => {
    if (kept.includes(name)) return true;
    return /^GIT_CONFIG_(COUNT|KEY_|VALUE_)/.test(name) ? !losesGitSetting : !isLeftOut(name, value);
  });
  return Object.fromEntries(entries);
}

/** What points a command's tools at its temporary folder, its cache and the proxy. */
export function sandboxVariables({ tmp, cache, proxy }: { tmp: string; cache: string; proxy: string }): Environment {
  const own = 'localhost,127.0.0.1,::1,0.0.0.0';
  const proxies = [
    'HTTP_PROXY',
    'HTTPS_PROXY',
    'http_proxy',
    'https_proxy',
    'npm_config_proxy',
    'npm_config_https_proxy',
  ];
  return {
    SIMPLEX_SANDBOX: '1',
    TMPDIR: tmp,
    TMP: tmp,
    TEMP: tmp,
    XDG_CACHE_HOME: cache,
    npm_config_cache: `${cache}/npm`,
    PIP_CACHE_DIR: `${cache}/pip`,
    UV_CACHE_DIR: `${cache}/uv`,
    CARGO_HOME: `${cache}/cargo`,
    GOPATH: `${cache}/go`,
    GOMODCACHE: `${cache}/go/pkg/mod`,
    GOCACHE: `${cache}/go-build`,
    BUN_INSTALL_CACHE_DIR: `${cache}/bun`,
    YARN_CACHE_FOLDER: `${cache}/yarn`,
    ...Object.fromEntries([...proxies, 'PIP_PROXY', 'CARGO_HTTP_PROXY'].map((name) => [name, proxy])),
    NO_PROXY: own,
    no_proxy: own,
    NODE_USE_ENV_PROXY: '1',
    npm_config_fetch_timeout: `${PATIENCE_SECONDS * 1000}`,
    // Each check for a newer version would be a question to a person.
    npm_config_update_notifier: 'false',
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    PIP_TIMEOUT: `${PATIENCE_SECONDS}`,
    PIP_DEFAULT_TIMEOUT: `${PATIENCE_SECONDS}`,
    UV_HTTP_TIMEOUT: `${PATIENCE_SECONDS}`,
    CARGO_HTTP_TIMEOUT: `${PATIENCE_SECONDS}`,
  };
}
