apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bestfirst
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: bestfirst}
  policyTypes: [Ingress]
  ingress:
    # ZeroMQ is encrypted and needs a key, so anyone may knock.
    - ports:
        - port: 7400
    # HTTP is plain and believes X-Forwarded-For, so only the proxy may.
    - ports:
        - port: 7480
      from:
        - namespaceSelector:
            matchLabels: {bestfirst/proxy: "true"}
    # Metrics need no key.
    - ports:
        - {port: 7490, endPort: 7494}
      from:
        - namespaceSelector:
            matchLabels: {bestfirst/metrics: "true"}
