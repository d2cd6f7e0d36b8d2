#!/bin/bash
# A one-node Kubernetes cluster: node.sh DIR IMAGE.tar...
# Run it as the first process of new network, mount, pid and UTS namespaces. It prints "ready", and ends with its input,
# which takes every process, mount and address of the cluster with it. Pods reach the node at 10.88.0.1.
set -euo pipefail
[ $$ = 1 ] || { echo "node.sh must run in namespaces of its own" >&2; exit 1; }
PATH=$PATH:/usr/sbin
dir=$1
shift
patiently() {
  for _ in $(seq 900); do "$@" >/dev/null 2>&1 && return; sleep 0.3; done
  echo "timed out: $*" >&2
  tail -n 5 "$dir"/*.log >&2
  exit 1
}

mount --make-rshared /
# The last is because containerd cannot keep its layers on an overlay, which a CI container has for a disk.
for path in /run /var/log /var/lib/cni /var/lib/kubelet "$dir/containerd"; do
  mkdir -p "$path" && mount -t tmpfs tmpfs "$path"
done
# The kubelet sets these for the whole machine unless they already hold what it wants, so it is shown copies that do.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  copy=$(mktemp -p /run)
  echo "${setting#*=}" >"$copy"
  mount --bind "$copy" "/proc/sys/${setting%=*}"
done
hostname node
ip link set lo up
ip link add node0 type bridge
ip addr add 10.88.0.1/32 dev node0
ip link set node0 up
ip route add 10.96.0.0/24 dev node0

mkdir -p "$dir/cni"
openssl genrsa -out "$dir/sa.key" 2048 2>/dev/null
echo 'admin-token,admin,admin,system:masters' >"$dir/tokens.csv"
cat >"$dir/cni/10.conflist" <<END
{"cniVersion":"1.0.0","name":"pods","plugins":[{"type":"ptp",
 "ipam":{"type":"host-local","ranges":[[{"subnet":"10.89.0.0/24"}]],"routes":[{"dst":"0.0.0.0/0"}]}}]}
END
cat >"$dir/containerd.toml" <<END
version = 2
root = "$dir/containerd"
[plugins."io.containerd.internal.v1.opt"]
  path = "$dir/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "local.test/pause:1"
  restrict_oom_score_adj = true
  disable_apparmor = true
  disable_hugetlb_controller = true
  cni = {bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni"}
END
cat >"$dir/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
resolvConf: ""
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
END
export KUBECONFIG=$dir/kubeconfig
cat >"$KUBECONFIG" <<END
{"apiVersion":"v1","kind":"Config","current-context":"local","users":[{"name":"admin","user":{"token":"admin-token"}}],
 "clusters":[{"name":"local","cluster":{"server":"https://10.88.0.1:6443","certificate-authority":"$dir/certs/apiserver.crt"}}],
 "contexts":[{"name":"local","context":{"cluster":"local","user":"admin"}}]}
END

etcd --data-dir "$dir/etcd" --unsafe-no-fsync >"$dir/etcd.log" 2>&1 &
containerd -c "$dir/containerd.toml" >"$dir/containerd.log" 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$dir/certs" --advertise-address 10.88.0.1 \
  --service-cluster-ip-range 10.96.0.0/24 --token-auth-file "$dir/tokens.csv" --authorization-mode RBAC \
  --service-account-issuer https://kubernetes.default.svc --service-account-key-file "$dir/sa.key" \
  --service-account-signing-key-file "$dir/sa.key" --kubelet-preferred-address-types InternalIP >"$dir/apiserver.log" 2>&1 &
patiently ctr version
for image in "$@"; do ctr -n k8s.io images import "$image" >/dev/null; done
patiently kubectl get --raw /readyz
kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 --pvclaimbinder-sync-period 2s \
  --service-account-private-key-file "$dir/sa.key" --root-ca-file "$dir/certs/apiserver.crt" >"$dir/controller.log" 2>&1 &
kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 >"$dir/scheduler.log" 2>&1 &
kubelet --kubeconfig "$KUBECONFIG" --config "$dir/kubelet.yaml" --node-ip 10.88.0.1 >"$dir/kubelet.log" 2>&1 &
# With these flags it leaves the machine's connection tracking as it is.
kube-proxy --kubeconfig "$KUBECONFIG" --oom-score-adj 0 --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
  --conntrack-tcp-timeout-close-wait 0 >"$dir/proxy.log" 2>&1 &
patiently kubectl wait --for condition=Ready node/node --timeout 1s
patiently kubectl get serviceaccount default
echo ready
read -r _ || true
