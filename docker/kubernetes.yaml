# Scenes split over replicas on a shared broker, through which those of one site hand IDs over.
# Needs Kubernetes 1.28 or later, and:
#   kubectl create configmap floortrack-scenes --from-file=scenes.json
#   kubectl create secret generic floortrack --from-literal=FLOORTRACK_HTTP_TOKEN=...
apiVersion: v1
kind: Service
metadata:
  name: floortrack
spec:
  clusterIP: None
  selector: {app: floortrack}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: floortrack
spec:
  serviceName: floortrack
  replicas: 2  # change it together with the N of --shard I/N below
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: floortrack}
  template:
    metadata:
      labels: {app: floortrack}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tracker
          image: floortrack:0.1.0  # push it to your registry and name it here
          args: [serve, /config/scenes.json, --broker, "mqtt://broker:1883", --shard, $(SHARD)/2]
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
          envFrom:
            - secretRef: {name: floortrack, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scenes, mountPath: /config, readOnly: true}
            - {name: store, mountPath: /var/lib/floortrack}
      volumes:
        - name: scenes
          configMap: {name: floortrack-scenes}
  volumeClaimTemplates:  # not needed if the secret sets FLOORTRACK_DATA to a PostgreSQL URL
    - metadata: {name: store}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
