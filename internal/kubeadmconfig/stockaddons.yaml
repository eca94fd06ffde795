# kubeadm's add-ons as an API server returns them, with its defaults filled in. Where releases of kubeadm differ, this
# holds what any of them writes. Images, replicas, selectors and addresses are left out: they are not compared.
deployment:
  metadata: {labels: {k8s-app: kube-dns}}
  spec:
    progressDeadlineSeconds: 600
    revisionHistoryLimit: 10
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
    template:
      metadata: {labels: {k8s-app: kube-dns}}
      spec:
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchExpressions: [{key: k8s-app, operator: In, values: [kube-dns]}]}
        dnsPolicy: Default
        nodeSelector: &linux {kubernetes.io/os: linux, beta.kubernetes.io/os: linux}
        priorityClassName: system-cluster-critical
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccount: coredns
        serviceAccountName: coredns
        terminationGracePeriodSeconds: 30
        tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/master, effect: NoSchedule}
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
        volumes:
        - {name: config-volume, configMap: {name: coredns, defaultMode: 420, items: [{key: Corefile, path: Corefile}]}}
        containers:
        - name: coredns
          args: [-conf, /etc/coredns/Corefile]
          imagePullPolicy: IfNotPresent
          livenessProbe:
            httpGet: {path: /health, port: 8080, scheme: HTTP}
            failureThreshold: 5
            initialDelaySeconds: 60
            periodSeconds: 10
            successThreshold: 1
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: 8181, scheme: HTTP}
            failureThreshold: 3
            periodSeconds: 10
            successThreshold: 1
            timeoutSeconds: 1
          ports:
          - {name: dns, containerPort: 53, protocol: UDP}
          - {name: dns-tcp, containerPort: 53, protocol: TCP}
          - {name: metrics, containerPort: 9153, protocol: TCP}
          - {name: liveness-probe, containerPort: 8080, protocol: TCP}
          - {name: readiness-probe, containerPort: 8181, protocol: TCP}
          resources: {limits: {memory: 170Mi}, requests: {cpu: 100m, memory: 70Mi}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
            readOnlyRootFilesystem: true
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          volumeMounts: [{name: config-volume, mountPath: /etc/coredns, readOnly: true}]

service:
  metadata:
    annotations: {prometheus.io/port: "9153", prometheus.io/scrape: "true"}
    labels: {k8s-app: kube-dns, kubernetes.io/cluster-service: "true", kubernetes.io/name: CoreDNS}
  spec:
    internalTrafficPolicy: Cluster
    selector: {k8s-app: kube-dns}
    sessionAffinity: None
    type: ClusterIP
    ports:
    - {name: dns, port: 53, protocol: UDP, targetPort: 53}
    - {name: dns-tcp, port: 53, protocol: TCP, targetPort: 53}
    - {name: metrics, port: 9153, protocol: TCP, targetPort: 9153}

daemonSet:
  metadata: {labels: {k8s-app: kube-proxy}}
  spec:
    revisionHistoryLimit: 10
    updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
    template:
      metadata: {labels: {k8s-app: kube-proxy}}
      spec:
        dnsPolicy: ClusterFirst
        hostNetwork: true
        nodeSelector: *linux
        priorityClassName: system-node-critical
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccount: kube-proxy
        serviceAccountName: kube-proxy
        terminationGracePeriodSeconds: 30
        tolerations: [{key: CriticalAddonsOnly, operator: Exists}, {operator: Exists}]
        volumes:
        - {name: kube-proxy, configMap: {name: kube-proxy, defaultMode: 420}}
        - {name: xtables-lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}
        - {name: lib-modules, hostPath: {path: /lib/modules, type: ""}}
        containers:
        - name: kube-proxy
          command: [/usr/local/bin/kube-proxy, --config=/var/lib/kube-proxy/config.conf, --hostname-override=$(NODE_NAME)]
          env: [{name: NODE_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}]
          imagePullPolicy: IfNotPresent
          securityContext: {privileged: true}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          volumeMounts:
          - {name: kube-proxy, mountPath: /var/lib/kube-proxy}
          - {name: xtables-lock, mountPath: /run/xtables.lock}
          - {name: lib-modules, mountPath: /lib/modules, readOnly: true}

proxyKubeconfig: |
  apiVersion: v1
  kind: Config
  current-context: default
  clusters: [{name: default, cluster: {certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt, server: SERVER}}]
  contexts: [{name: default, context: {cluster: default, namespace: default, user: default}}]
  users: [{name: default, user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}}]
