# The autoscalers own the replica counts, so the Deployments state none.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: bestfirst-chain
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: bestfirst-chain}
  minReplicas: 2
  maxReplicas: 20
  # Each stage uses at most one core, so the busiest one decides, and not the pod's sum.
  metrics:
    - type: ContainerResource
      containerResource:
        container: quantizer
        name: cpu
        target: &load {type: AverageValue, averageValue: 600m}
    - type: ContainerResource
      containerResource: {container: geometry, name: cpu, target: *load}
    - type: ContainerResource
      containerResource: {container: scorer, name: cpu, target: *load}
    - type: ContainerResource
      containerResource: {container: ingest, name: cpu, target: *load}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: bestfirst-gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: bestfirst-gateway}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bestfirst-chain
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: chain}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bestfirst-gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
