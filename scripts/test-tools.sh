# Sourced by scripts/test: the programs that tests drive, as command:Debian package.
missing=
for pair in chromium:chromium tmux:tmux podman:podman runc:runc docker:docker.io nginx:nginx-light \
  openssl:openssl git:git curl:curl flock:util-linux ps:procps; do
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
