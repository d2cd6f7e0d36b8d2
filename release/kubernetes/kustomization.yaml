# The hub in a cluster, with a pod for each task. docs/guide/cluster.md shows the overlay that names your images.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: simplex
resources:
  - namespace.yaml
  - role.yaml
  - hub.yaml
  - network-policy.yaml
configMapGenerator:
  - name: simplex-hub
    files:
      - hub.config.jsonc
