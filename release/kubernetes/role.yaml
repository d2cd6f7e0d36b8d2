apiVersion: v1
kind: ServiceAccount
metadata:
  name: simplex-hub
---
# All that the hub asks of the cluster. It never reads a Secret back.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: simplex-hub
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  # For checkpoints, checks and terminals. kubectl asks with "get" over WebSocket, and with "create" over SPDY.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
  # Only an event says why a claim is not bound, or a volume not mounted.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: simplex-hub
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: simplex-hub
subjects:
  - kind: ServiceAccount
    name: simplex-hub
