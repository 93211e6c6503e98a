# For Kubernetes 1.30 or later. docs/deployment.md says how to make the two Secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - chain.yaml
  - gateway.yaml
  - scaling.yaml
  - network-policy.yaml

labels:
  - pairs:
      app.kubernetes.io/name: bestfirst
    includeSelectors: true

configMapGenerator:
  - name: bestfirst-settings
    literals:
      - BESTFIRST_HOST=0.0.0.0
      - BESTFIRST_HEALTH_HOST=0.0.0.0
      - BESTFIRST_QUANTIZER_LINK=ipc:///tmp/quantizer
      - BESTFIRST_GEOMETRY_LINK=ipc:///tmp/geometry
      - BESTFIRST_SCORER_LINK=ipc:///tmp/scorer
      - BESTFIRST_INGEST_LINK=ipc:///tmp/ingest

# Point this at your own build. No name under .invalid resolves, so no stranger's image can run.
images:
  - name: bestfirst
    newName: registry.invalid/bestfirst
    newTag: 0.1.0
