/** The lists behind the policy. */

const words = (text: string): string[] => text.trim().split(/\s+/);

/** Relative to a home folder. */
export const CREDENTIAL_STORES: string[] = words(`
  .ssh .gnupg .aws .azure .kube .docker .oci .netrc .git-credentials .pgpass .my.cnf .pypirc .vault-token .s3cfg .boto
  .password-store .pki .Xauthority .mozilla .thunderbird .bash_history .zsh_history .terraformrc
  .terraform.d/credentials.tfrc.json .cargo/credentials .cargo/credentials.toml .gem/credentials
  .m2/settings-security.xml .composer/auth.json .cache/huggingface/token .claude .claude.json .codex .gemini
  .config/gcloud .config/gh .config/glab-cli .config/hub .config/git/credentials .config/op .config/rclone .config/sops
  .config/doctl .config/github-copilot .config/containers/auth.json .config/google-chrome .config/chromium
  .config/BraveSoftware .config/opencode .local/share/opencode .local/share/keyrings .local/share/kwalletd
  .local/share/fish/fish_history
  Library/Keychains`);

/** Settings of package managers, which builds need. One is hidden only while it holds a credential. */
export const MIXED_SETTINGS: string[] = words(`
  .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .condarc
  .m2/settings.xml .gradle/gradle.properties`);
export const CREDENTIAL_IN_TEXT = /_auth|token|password|secret|:\/\/[^/\s:]*:[^/\s]*@/i;

/** Root can read most of these without any capability. */
export const SYSTEM_CREDENTIALS: string[] = words(`
  /etc/ssh /etc/ssl/private /etc/kubernetes /etc/krb5.keytab
  /run/secrets /run/credentials /run/user /run/initctl`);

/** Each is hidden if it can be read and holds a password's hash. */
export const PASSWORD_FILES: string[] = words('/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow-');
export const HASH_IN_TEXT = /^[^:\n]*:[^:\n]{8}/m;

/** Wherever one of these lies, some tool of the user's reads commands from it. */
export const GUARDED_NAMES: ReadonlySet<string> = new Set(
  words(`
  .simplex .claude .codex .gemini .cursor .windsurf .opencode opencode.json opencode.jsonc .mcp.json .aider.conf.yml
  .vscode .idea .zed .devcontainer .envrc .exrc .nvim.lua .dir-locals.el
  .husky .githooks .pre-commit-config.yaml lefthook.yml .lefthook.yml lefthook-local.yml`),
);

/** Relative to a home folder: what a login, a shell or an editor runs, and the programs on the usual PATH. */
export const GUARDED_AT_HOME: string[] = words(`
  .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .bash_completion .bashrc.d .inputrc
  .zshenv .zprofile .zshrc .zlogin .zlogout .zsh .oh-my-zsh .cshrc .tcshrc .kshrc .login .logout .pam_environment
  .xprofile .xinitrc .xsession .xsessionrc .gitconfig .tmux.conf .tmux .screenrc .vimrc .vim .emacs .emacs.d .gdbinit
  .config .local .cache bin go/bin .cargo .rustup .nvm .pyenv .rbenv .asdf .bun .deno .npm .gradle .m2 .vscode-server`);

export const SECRET_VARIABLE_NAME =
  /TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|APIKEY|PRIVATE_?KEY|WEBHOOK|(^|_)(KEYS?|PASS|PAT|AUTH|AUTHORIZATION|DSN|JWT)(_|$)|._PWD$/i;
export const SECRET_VARIABLE_VALUE =
  /:\/\/[^/\s:]*:[^/\s]*@|PRIVATE KEY-----|^(sk-|gh[pousr]_|github_pat_|glpat-|xox.-)\S{16}/;
