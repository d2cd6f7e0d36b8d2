# Sourced by scripts/test: the programs that tests drive, as command:Debian package.
missing=
for pair in chromium:chromium tmux:tmux podman:podman runc:runc docker:docker.io nginx:nginx-light \
  openssl:openssl git:git curl:curl flock:util-linux ps:procps strace:strace shellcheck:shellcheck \
  systemd-analyze:systemd; do
  PATH=$PATH:/usr/sbin command -v "${pair%%:*}" >/dev/null 2>&1 || missing="$missing ${pair#*:}"
done
if [ -n "$missing" ]; then
  if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null 2>&1; then
    apt-get update -qq
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
  else
    echo "The tests need these Debian packages: sudo apt-get install$missing" >&2
    exit 1
  fi
fi

# Debian has no actionlint.
conda_tools=$root/node_modules/.cache/conda-tools
PATH=$PATH:$conda_tools/bin
if ! command -v actionlint >/dev/null 2>&1; then
  if command -v micromamba >/dev/null 2>&1; then
    micromamba create --yes --quiet --prefix "$conda_tools" --channel conda-forge actionlint
  else
    echo "The tests need actionlint on PATH, or micromamba to install it from conda-forge." >&2
    exit 1
  fi
fi
