# The HTTP API and the page. It speaks plain HTTP, for an ingress controller that provides TLS.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bestfirst-gateway
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  minReadySeconds: 5
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      terminationGracePeriodSeconds: 45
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
            matchLabels: {app.kubernetes.io/component: gateway}

      containers:
        - name: gateway
          image: bestfirst
          args: [service, gateway]
          envFrom:
            - configMapRef: {name: bestfirst-settings}
          env:
            - {name: BESTFIRST_HEALTH_PORT, value: "7490"}
            - {name: BESTFIRST_KEYS, value: /keys}
            - {name: BESTFIRST_SERVER, value: "tcp://bestfirst:7400"}
            - {name: BESTFIRST_BEHIND_PROXY, value: "true"}
            - name: BESTFIRST_CATALOG
              valueFrom:
                secretKeyRef: {name: bestfirst-stores, key: catalog}
          ports:
            - {name: http, containerPort: 7480}
            - {name: gateway, containerPort: 7490}
          readinessProbe:
            httpGet: {path: /readyz, port: 7490}
            periodSeconds: 5
            timeoutSeconds: 4
          livenessProbe:
            httpGet: {path: /healthz, port: 7490}
            timeoutSeconds: 4
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: {seconds: 10} # until the ingress controller has stopped sending it requests
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: authorities, mountPath: /authorities, readOnly: true}
            - {name: keys, mountPath: /keys, readOnly: true}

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
  name: bestfirst-gateway
  # An import lives in one pod, so a browser must stay with that pod. Most ingress controllers
  # choose the pod themselves, and then only their own setting counts.
  annotations:
    traefik.ingress.kubernetes.io/service.sticky.cookie: "true"
    traefik.ingress.kubernetes.io/service.sticky.cookie.httponly: "true"
    haproxy.org/cookie-persistence: bestfirst-gateway
spec:
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP: {timeoutSeconds: 86400} # as long as an idle import is kept
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 80, targetPort: http}
