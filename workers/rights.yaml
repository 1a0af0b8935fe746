# The least that a daemon needs to run a pool. Apply it in the pool's namespace:
#   kubectl apply --namespace crew --filename workers/rights.yaml
# Whoever can make pods in a namespace can read its Secrets, so keep nothing else there.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightcrew
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightcrew
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  # A WebSocket, which kubectl tries first, is opened with get.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # Optional. With it, `pool add` can say why a volume does not mount.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightcrew
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightcrew}
subjects:
  - {kind: ServiceAccount, name: nightcrew}
