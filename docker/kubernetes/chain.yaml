# One pod is one whole chain, joined by Unix sockets in its /tmp.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bestfirst-chain
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: chain}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  minReadySeconds: 5
  template:
    metadata:
      labels: {app.kubernetes.io/component: chain}
    spec:
      terminationGracePeriodSeconds: 45 # the pause below, then a query's 30 s, then the stages
      enableServiceLinks: false # or the Service would set BESTFIRST_PORT to a URL
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: chain}

      containers:
        - name: ingest
          image: bestfirst
          args: [service, ingest]
          envFrom: &settings
            - configMapRef: {name: bestfirst-settings}
          env:
            - {name: BESTFIRST_HEALTH_PORT, value: "7491"}
            - {name: BESTFIRST_KEYS, value: /keys}
            - &redis
              name: BESTFIRST_REDIS
              valueFrom:
                secretKeyRef: {name: bestfirst-stores, key: redis}
          ports:
            - {name: zmq, containerPort: 7400}
            - {name: ingest, containerPort: 7491}
          # Ready only while its own probes come back through all three stages.
          readinessProbe:
            httpGet: {path: /readyz, port: 7491}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: 7491}
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until every node has stopped sending it new connections
          resources:
            requests: {cpu: 500m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext: &confined
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - &tmp {name: tmp, mountPath: /tmp}
            - &authorities {name: authorities, mountPath: /authorities, readOnly: true}
            - {name: keys, mountPath: /keys, readOnly: true}

      # Sidecars, so that they are stopped only after ingest has finished its open queries.
      initContainers:
        - name: quantizer
          restartPolicy: Always
          image: bestfirst
          args: [service, quantizer]
          envFrom: *settings
          env:
            - {name: BESTFIRST_HEALTH_PORT, value: "7492"}
            - &catalog
              name: BESTFIRST_CATALOG
              valueFrom:
                secretKeyRef: {name: bestfirst-stores, key: catalog}
          ports:
            - {name: quantizer, containerPort: 7492}
          livenessProbe:
            httpGet: {path: /healthz, port: 7492}
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 1Gi} # it holds the index: see "Sizing"
          securityContext: *confined
          volumeMounts: [*tmp, *authorities]

        - name: geometry
          restartPolicy: Always
          image: bestfirst
          args: [service, geometry]
          envFrom: *settings
          env:
            - {name: BESTFIRST_HEALTH_PORT, value: "7493"}
          ports:
            - {name: geometry, containerPort: 7493}
          livenessProbe:
            httpGet: {path: /healthz, port: 7493}
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 384Mi}
          securityContext: *confined
          volumeMounts: [*tmp]

        - name: scorer
          restartPolicy: Always
          image: bestfirst
          args: [service, scorer]
          envFrom: *settings
          env:
            - {name: BESTFIRST_HEALTH_PORT, value: "7494"}
            - *catalog
            - *redis
          ports:
            - {name: scorer, containerPort: 7494}
          livenessProbe:
            httpGet: {path: /healthz, port: 7494}
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 384Mi}
          securityContext: *confined
          volumeMounts: [*tmp, *authorities]

      volumes:
        - name: tmp
          emptyDir: {}
        - name: keys
          secret: {secretName: bestfirst-keys}
        - name: authorities
          configMap: {name: bestfirst-authorities, optional: true}
---
apiVersion: v1
kind: Service
metadata:
  name: bestfirst
spec:
  selector: {app.kubernetes.io/component: chain}
  ports:
    - {name: zmq, port: 7400, targetPort: zmq}
