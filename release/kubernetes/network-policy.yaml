# Nothing reaches a worker. It reaches the hub, the cluster's DNS and the public internet, but no other pod, no private
# network and no cloud's metadata service. For a model or a registry on a private address, add a policy that allows it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: simplex-worker
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: simplex-worker
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: simplex-hub
      ports:
        - { port: 8800 }
        - { port: 8801 }
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, 169.254.0.0/16]
        - ipBlock:
            cidr: 2000::/3
