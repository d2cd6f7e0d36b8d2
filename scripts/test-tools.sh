# Sourced by scripts/test: the programs that tests drive, as command:Debian package.
# It fetches what it can. test/support/needs.ts deals with what is still missing.
missing=
for pair in chromium:chromium tmux:tmux less:less vi:vim-tiny podman:podman runc:runc catatonit:catatonit docker:docker.io \
  nginx:nginx-light openssl:openssl git:git curl:curl flock:util-linux ps:procps strace:strace shellcheck:shellcheck \
  systemd-analyze:systemd bwrap:bubblewrap nsenter:util-linux python3:python3 pip3:python3-pip npm:npm gh:gh zsh:zsh fish:fish \
  containerd:containerd busybox:busybox-static ip:iproute2 iptables:iptables /usr/lib/cni/ptp:containernetworking-plugins; do
  PATH=$PATH:/usr/sbin command -v "${pair%%:*}" >/dev/null 2>&1 || missing="$missing ${pair#*:}"
done
if [ -n "$missing" ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null 2>&1; then
  # shellcheck disable=SC2086
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing ||
    echo "Could not install$missing" >&2
fi

# For programs that Debian does not have: the command, and its package if that has another name.
conda_tool() {
  prefix=$root/node_modules/.cache/conda-$1
  PATH=$PATH:$prefix/bin
  if command -v "$1" >/dev/null 2>&1; then return; fi
  if ! command -v micromamba >/dev/null 2>&1; then
    echo "$1 is not on PATH, nor is micromamba to install it from conda-forge." >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${2:-$1}"
}
conda_tool actionlint || true

# A cluster for the tests of pods, which only root can run. It comes first, so that kubectl is of the same version.
cluster=$root/node_modules/.cache/conda-kubelet
PATH=$cluster/bin:$PATH
if [ ! -x "$cluster/bin/kubelet" ] && [ "$(id -u)" = 0 ] && command -v micromamba >/dev/null 2>&1; then
  micromamba create --yes --quiet --prefix "$cluster" --channel conda-forge \
    kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd || echo "Could not install Kubernetes" >&2
fi
conda_tool llama-server 'llama.cpp=*=cpu*' || true
conda_tool ollama 'ollama=*=cpu*' || true

# Third-party agents that the tests drive and the benchmarks compare with. They are no dependencies of the project.
peers=$root/node_modules/.cache/agents
PATH=$peers/node_modules/.bin:$PATH
if ! cmp -s "$root/test/agents/versions.json" "$peers/installed"; then
  mkdir -p "$peers"
  cp "$root/test/agents/versions.json" "$peers/package.json"
  (cd "$peers" && bun install && cp package.json installed) || echo "Could not install the agents" >&2
fi
node22=$root/node_modules/.cache/conda-node22
if [ ! -x "$node22/bin/node" ] && ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; then
  micromamba create --yes --quiet --prefix "$node22" --channel conda-forge nodejs=22 || echo "Could not install Node 22" >&2
fi
