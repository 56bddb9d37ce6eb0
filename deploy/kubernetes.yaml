# Three shards and their hub. It needs Kubernetes 1.28, the image of deploy/Dockerfile, and:
#   kubectl create configmap duhamel --from-file=plant.yaml    (with state: /var/lib/duhamel)
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: duhamel-state}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 10Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: duhamel}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # The hub must reach a shard to learn why it is not ready.
  selector: {app: duhamel}
  ports: [{name: http, port: 9464}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: duhamel}
spec:
  serviceName: duhamel
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: duhamel}}
  template:
    metadata: {labels: {app: duhamel}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: duhamel
          image: duhamel
          imagePullPolicy: IfNotPresent
          args: [run, /etc/duhamel/plant.yaml, --shard, "$(SHARD)/3", --shared, --http, "0.0.0.0:9464"]
          env:
            - name: SHARD
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
          ports: [{name: http, containerPort: 9464}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, failureThreshold: 120}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 10}
          resources: {requests: {cpu: 500m, memory: 700Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: configuration, mountPath: /etc/duhamel, readOnly: true}
            - {name: state, mountPath: /var/lib/duhamel}
      volumes:
        - {name: configuration, configMap: {name: duhamel}}
        - {name: state, persistentVolumeClaim: {claimName: duhamel-state}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: duhamel-hub}
spec:
  selector: {matchLabels: {app: duhamel-hub}}
  template:
    metadata: {labels: {app: duhamel-hub}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: hub
          image: duhamel
          imagePullPolicy: IfNotPresent
          args: [hub, --http, "0.0.0.0:9464", "duhamel-0.duhamel:9464", "duhamel-1.duhamel:9464", "duhamel-2.duhamel:9464"]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: duhamel-hub}
spec:
  selector: {app: duhamel-hub}
  ports: [{name: http, port: 9464}]
