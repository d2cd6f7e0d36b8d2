# It holds the data directory, /volume/data. Clone repositories beside that, as into /volume/garden.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: simplex-hub
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: v1
kind: Service
metadata:
  name: simplex-hub
spec:
  selector:
    app.kubernetes.io/name: simplex-hub
  ports:
    - { name: main, port: 8800 }
    - { name: tools, port: 8801 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: simplex-hub
spec:
  # One hub holds a data directory, so the old one must end before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: simplex-hub
  template:
    metadata:
      labels:
        app.kubernetes.io/name: simplex-hub
    spec:
      serviceAccountName: simplex-hub
      enableServiceLinks: false
      # The pod's pause process then reaps what git and kubectl leave behind.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: hub
          image: simplex-hub-kubernetes:latest
          # Workers go on through an upgrade of the hub, and the next one adopts them.
          args: [serve, --keep-workers]
          env:
            - { name: HOME, value: /home/hub }
          # Model keys, such as ANTHROPIC_API_KEY. A worker gets only the one that its model needs.
          envFrom:
            - secretRef: { name: simplex-hub-keys, optional: true }
          ports:
            - { name: main, containerPort: 8800 }
            - { name: tools, containerPort: 8801 }
          # Not /healthz, which fails on a full disk: a restart would not mend that, and the panel is needed to make room.
          startupProbe:
            httpGet: { path: /livez, port: main }
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /livez, port: main }
            timeoutSeconds: 10
          livenessProbe:
            httpGet: { path: /livez, port: main }
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { cpu: "2", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /volume }
            - { name: home, mountPath: /home/hub }
            # Every command looks for the settings there, so "kubectl exec" needs no flags.
            - { name: settings, mountPath: /home/hub/.simplex/hub, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: simplex-hub }
        - name: settings
          configMap: { name: simplex-hub }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
