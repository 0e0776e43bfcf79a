# One monitor a node. Name your own image below: any that has Warpsight on its PATH and libmicrohttpd installed.
# A pod's programs are seen if it mounts the node's /dev/shm/warpsight at the same path, as this one does.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: warpsight-monitor
  labels:
    app.kubernetes.io/name: warpsight-monitor
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: warpsight-monitor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: warpsight-monitor
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "19400"
    spec:
      # Where NVIDIA's runtime is not the nodes' default:
      # runtimeClassName: nvidia
      hostPID: true # the driver reports the node's pids
      hostNetwork: true # for the node's NICs
      automountServiceAccountToken: false
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
        - {key: amd.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsUser: 0 # the folder's owner, who may remove the files of programs that have ended
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The kubelet makes the folder writable for root alone.
        - name: open-folder
          image: warpsight:0.1.0
          command: [chmod, "1777", /dev/shm/warpsight]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: live, mountPath: /dev/shm/warpsight}
      containers:
        - name: monitor
          image: warpsight:0.1.0
          command: [warpsight, monitor]
          args: [--listen, "$(NODE_IP):19400"] # in an IPv6 cluster: "[$(NODE_IP)]:19400"
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            # NVML for all GPUs, without taking any from the scheduler.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          ports:
            - {name: metrics, containerPort: 19400}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [DAC_OVERRIDE] # to read every user's figures
          volumeMounts:
            - {name: live, mountPath: /dev/shm/warpsight}
      volumes:
        - name: live
          hostPath: {path: /dev/shm/warpsight, type: DirectoryOrCreate}
