# Whoever may create pods in a namespace can read its Secrets and claims, so the hub gets one to itself.
apiVersion: v1
kind: Namespace
metadata:
  name: simplex
  labels:
    pod-security.kubernetes.io/enforce: restricted
