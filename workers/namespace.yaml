# A namespace for a pool. Kubernetes then refuses any pod in it that is root or has privileges, whatever a template says.
apiVersion: v1
kind: Namespace
metadata:
  name: crew
  labels:
    pod-security.kubernetes.io/enforce: restricted
