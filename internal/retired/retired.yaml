# Settings by the first minor of Kubernetes 1.x that refuses to start with them. What is under 20 may have gone in 1.19.
# CONTRIBUTING.md says where each table comes from, and how to compare it with a release's programs.
# 1.38 follows its release notes up to 1.38.0-alpha.3, and so may lack entries.

# The first row that matches a flag decides. A name may end in *. A row can have:
#   values          only these values go, and the flag stays
#   successor       the flag's new name
#   graduated       the new name is the old one without "experimental-"
#   gate            the entry of --feature-gates that takes the flag's value
#   successorSince  the first minor that takes the successor, if a route can begin before it
#   clashes         the flag still exists, but is refused beside the successor that kubeadm writes
#   manual          what the operator has to do; there is then no repair
#   cleanedBy       the kubeadm that takes the flag out of kubeadm-flags.env
flags:
- {minor: 20, owners: kube-apiserver, names: basic-auth-file, manual: move its users to tokens or client certificates}
- {minor: 20, owners: kube-apiserver, names: audit-dynamic-configuration, manual: move the audit sinks to --audit-webhook-config-file}
- {minor: 20, owners: kubelet, names: bootstrap-checkpoint-path experimental-dockershim}
- {minor: 21, owners: kubelet, names: enable-cadvisor-json-endpoints}
- {minor: 21, owners: kube-proxy, names: cleanup-ipvs}
- {minor: 22, owners: kubelet, names: chaos-chance redirect-container-streaming}
- {minor: 22, owners: kube-apiserver, names: kubelet-https}
- {minor: 22, owners: kube-apiserver, names: ssh-user ssh-keyfile, manual: replace the SSH tunnels with Konnectivity}
- {minor: 22, owners: kube-controller-manager, names: horizontal-pod-autoscaler-use-rest-clients}
- minor: 22
  owners: kube-scheduler
  names: algorithm-provider scheduler-name hard-pod-affinity-symmetric-weight
  manual: move it into a KubeSchedulerConfiguration
- {minor: 23, owners: kubelet, names: experimental-bootstrap-kubeconfig, successor: bootstrap-kubeconfig}
- {minor: 23, owners: kubelet, names: seccomp-profile-root, manual: move the profiles to /var/lib/kubelet/seccomp}
- minor: 23
  owners: kube-scheduler
  names: policy-config-file policy-configmap policy-configmap-namespace use-legacy-policy-config
  manual: move the policy into a KubeSchedulerConfiguration
- minor: 24
  owners: kubelet
  names: >
    network-plugin network-plugin-mtu cni-conf-dir cni-bin-dir cni-cache-dir docker-endpoint
    image-pull-progress-deadline experimental-dockershim-root-directory non-masquerade-cidr
    experimental-check-node-capabilities-before-mount really-crash-for-testing dynamic-config-dir
    docker docker-env-metadata-whitelist docker-only docker-root docker-tls docker-tls-ca docker-tls-cert docker-tls-key
- {minor: 24, owners: kubelet kube-apiserver kube-controller-manager kube-scheduler, names: experimental-logging-sanitization}
- minor: 24
  owners: kube-apiserver
  names: address port insecure-port insecure-bind-address target-ram-mb deserialization-cache-size enable-swagger-ui
- minor: 24
  owners: kube-apiserver
  names: audit-log-version audit-webhook-version
  values: audit.k8s.io/v1alpha1 audit.k8s.io/v1beta1
  manual: have whatever reads the audit events take audit.k8s.io/v1
- minor: 24
  owners: kube-controller-manager kube-scheduler
  names: leader-elect-resource-lock
  values: endpoints configmaps
  manual: go by way of endpointsleases or configmapsleases on every control plane, so that there are never two leaders
- {minor: 24, owners: kube-apiserver, names: experimental-encryption-provider-config, successor: encryption-provider-config}
- {minor: 24, owners: kube-controller-manager kube-scheduler, names: address port}
- {minor: 24, owners: kube-controller-manager, names: deployment-controller-sync-period}
- {minor: 25, owners: kubelet, names: experimental-kernel-memcg-notification, successor: kernel-memcg-notification}
- {minor: 25, owners: kube-apiserver, names: service-account-api-audiences, successor: api-audiences}
- {minor: 25, owners: kube-controller-manager, names: experimental-cluster-signing-duration, successor: cluster-signing-duration}
- {minor: 25, owners: kube-controller-manager, names: deleting-pods-qps deleting-pods-burst register-retry-count}
- minor: 26
  owners: kubelet kube-apiserver kube-controller-manager kube-scheduler kube-proxy
  names: >
    logtostderr alsologtostderr log-dir log-file log-file-max-size log-backtrace-at stderrthreshold add-dir-header
    one-output skip-headers skip-log-headers
- {minor: 26, owners: kube-apiserver, names: identity-lease-duration-seconds identity-lease-renew-interval-seconds}
- {minor: 26, owners: kube-proxy, names: udp-timeout}
- {minor: 27, owners: kubelet, names: container-runtime, cleanedBy: 26}
- {minor: 27, owners: kubelet kube-apiserver, names: master-service-namespace}
- {minor: 27, owners: kube-controller-manager, names: pod-eviction-timeout enable-taint-manager}
- {minor: 28, owners: kube-scheduler, names: lock-object-name, successor: leader-elect-resource-name}
- {minor: 28, owners: kube-scheduler, names: lock-object-namespace, successor: leader-elect-resource-namespace}
- {minor: 28, owners: kube-controller-manager kube-scheduler, names: leader-elect-resource-lock, values: endpointsleases configmapsleases}
- {minor: 30, owners: kubelet, names: azure-container-registry-config, manual: move to an image credential provider}
- {minor: 31, owners: kubelet, names: keep-terminated-pod-volumes iptables-masquerade-bit iptables-drop-bit}
- minor: 31
  owners: kube-controller-manager
  names: >
    horizontal-pod-autoscaler-upscale-delay horizontal-pod-autoscaler-downscale-delay volume-host-cidr-denylist
    volume-host-allow-local-loopback
- {minor: 31, owners: kube-apiserver kube-controller-manager, names: cloud-provider-gce-lb-src-cidrs}
- {minor: 31, owners: kube-apiserver, names: cloud-provider-gce-l7lb-src-cidrs}
- {minor: 31, owners: kube-proxy, names: proxy-port-range}
- {minor: 33, owners: kube-apiserver, names: cloud-provider cloud-config}
- {minor: 34, owners: kubelet, names: cloud-config register-schedulable}
- {minor: 35, owners: kubelet, names: pod-infra-container-image, cleanedBy: 35}
- {minor: 37, owners: kube-controller-manager, names: concurrent-service-syncs}
- minor: 37
  owners: kubelet
  names: >
    application-metrics-count-limit boot-id-file container-hints containerd containerd-namespace enable-load-reader
    event-storage-age-limit event-storage-event-limit global-housekeeping-interval log-cadvisor-usage machine-id-file
    storage-driver-*
- {minor: 37, owners: kube-proxy, names: boot-id-file machine-id-file}

# etcd 3.5 comes with 1.22, 3.6 with 1.34, and 3.7 with 1.37.
- {minor: 22, owners: etcd, names: debug log-package-levels}
- {minor: 22, owners: etcd, names: logger, values: capnslog}
- {minor: 22, owners: etcd, names: log-output, successor: log-outputs}
- {minor: 22, owners: etcd, names: experimental-backend-bbolt-freelist-type, graduated: true, successorSince: 22}
- {minor: 34, owners: etcd, names: enable-v2 experimental-enable-v2v3 proxy proxy-*}
- {minor: 34, owners: etcd, names: v2-deprecation, values: not-yet}
- {minor: 34, owners: etcd, names: discovery-fallback, values: proxy}
- {minor: 34, owners: etcd, names: experimental-initial-corrupt-check, gate: InitialCorruptCheck, successorSince: 34, clashes: true}
- {minor: 34, owners: etcd, names: experimental-watch-progress-notify-interval, graduated: true, successorSince: 34, clashes: true}
- {minor: 37, owners: etcd, names: discovery discovery-proxy} # they only matter while a cluster is first formed
- {minor: 37, owners: etcd, names: experimental-compact-hash-check-enabled, gate: CompactHashCheck, successorSince: 34}
- {minor: 37, owners: etcd, names: experimental-enable-lease-checkpoint, gate: LeaseCheckpoint, successorSince: 34}
- {minor: 37, owners: etcd, names: experimental-enable-lease-checkpoint-persist, gate: LeaseCheckpointPersist, successorSince: 34}
- {minor: 37, owners: etcd, names: experimental-stop-grpc-service-on-defrag, gate: StopGRPCServiceOnDefrag, successorSince: 34}
- {minor: 37, owners: etcd, names: experimental-txn-mode-write-with-shared-buffer, gate: TxnModeWriteWithSharedBuffer, successorSince: 34}
- minor: 37
  owners: etcd
  names: >
    experimental-bootstrap-defrag-threshold-megabytes experimental-compact-hash-check-time experimental-compaction-batch-limit
    experimental-compaction-sleep-interval experimental-corrupt-check-time experimental-distributed-tracing-*
    experimental-downgrade-check-time experimental-enable-distributed-tracing experimental-memory-mlock
    experimental-peer-skip-client-san-verification experimental-snapshot-catchup-entries experimental-warning-apply-duration
    experimental-warning-unary-request-duration
  graduated: true
  successorSince: 34
- {minor: 37, owners: etcd, names: experimental-*, manual: use the flag or feature gate that replaced it in etcd 3.6}

# Values in a KubeletConfiguration; kube-proxy's mode has a check of its own. A field that is gone, such as the kubelet's
# logging.sanitization (1.24) or kube-proxy's udpIdleTimeout (1.26), is ignored with a line in the log, and is not listed.
kubeletFields:
- {minor: 30, path: memorySwap.swapBehavior, value: UnlimitedSwap, manual: set memorySwap.swapBehavior to LimitedSwap}
- {minor: 32, path: runOnce, value: "true", manual: remove runOnce}

# Versions that the API server refuses in --runtime-config, with either value.
unknownAPIs:
  20: auditregistration.k8s.io/v1alpha1 settings.k8s.io/v1alpha1
  21: batch/v2alpha1 discovery.k8s.io/v1alpha1
  27: resource.k8s.io/v1alpha1
  29: flowcontrol.apiserver.k8s.io/v1alpha1
  31: resource.k8s.io/v1alpha2
  32: coordination.k8s.io/v1alpha1
  34: networking.k8s.io/v1alpha1
  35: storagemigration.k8s.io/v1alpha1
  36: autoscaling/v2beta1 autoscaling/v2beta2 scheduling.k8s.io/v1alpha1
  37: scheduling.k8s.io/v1alpha2

# Versions that it still takes there, but of which it serves nothing. Some come back later for another kind.
unservedAPIs:
  21: flowcontrol.apiserver.k8s.io/v1alpha1
  22: >
    admissionregistration.k8s.io/v1beta1 apiextensions.k8s.io/v1beta1 apiregistration.k8s.io/v1beta1
    authentication.k8s.io/v1beta1 authorization.k8s.io/v1beta1 certificates.k8s.io/v1beta1 coordination.k8s.io/v1beta1
    extensions/v1beta1 networking.k8s.io/v1beta1 rbac.authorization.k8s.io/v1beta1 scheduling.k8s.io/v1beta1
  23: rbac.authorization.k8s.io/v1alpha1 scheduling.k8s.io/v1alpha1
  24: node.k8s.io/v1alpha1 storage.k8s.io/v1alpha1
  25: autoscaling/v2beta1 batch/v1beta1 discovery.k8s.io/v1beta1 events.k8s.io/v1beta1 node.k8s.io/v1beta1 policy/v1beta1
  26: autoscaling/v2beta2 flowcontrol.apiserver.k8s.io/v1beta1
  27: storage.k8s.io/v1beta1
  29: flowcontrol.apiserver.k8s.io/v1beta2
  31: networking.k8s.io/v1alpha1
  32: authentication.k8s.io/v1alpha1 flowcontrol.apiserver.k8s.io/v1beta3
  33: authentication.k8s.io/v1beta1
  35: storage.k8s.io/v1alpha1
  37: certificates.k8s.io/v1alpha1 networking.k8s.io/v1beta1 storage.k8s.io/v1beta1
  38: resource.k8s.io/v1beta1

# Names in the controller manager's --controllers.
controllers:
  37: cloud-node-lifecycle cloud-node-lifecycle-controller node-route-controller route service service-lb-controller

plugins:
  20: PodPreset
  21: DenyEscalatingExec DenyExecOnPrivileged
  25: PodSecurityPolicy
  30: SecurityContextDeny
  31: PersistentVolumeLabel
  37: JobValidation PodGroupWorkloadExists

# ClusterConfiguration.featureGates.
kubeadmGates:
  24: IPv6DualStack
  26: UnversionedKubeletConfigMap
  31: UpgradeAddonsBeforeControlPlane
  33: EtcdLearnerMode
  35: WaitForAllControlPlaneComponents
  36: ControlPlaneKubeletLocalMode
  37: NodeLocalCRISocket PublicKeysECDSA

gates:
  20: >
    DefaultIngressClass DynamicAuditing PodShareProcessNamespace ResourceLimitsPriorityFunction
    ServiceLoadBalancerFinalizer SupportIPVSProxyMode TaintBasedEvictions VolumeSubpathEnvExpansion
  21: >
    AttachVolumeLimit BlockVolume CSIBlockVolume CSIDriverRegistry CSIMigrationAWSComplete
    CSIMigrationAzureDiskComplete CSIMigrationAzureFileComplete CSIMigrationGCEComplete CSIMigrationOpenStackComplete
    CSINodeInfo EvenPodsSpread HyperVContainer RotateKubeletClientCertificate TokenRequest TokenRequestProjection
    VolumePVCDataSource WindowsGMSA WindowsRunAsUserName
  22: >
    BalanceAttachedNodeVolumes CRIContainerLogRotation CSIMigrationvSphereComplete ExternalPolicyForExternalIP
    LegacyNodeRoleBehavior NodeDisruptionExclusion RootCAConfigMap RunAsGroup SCTPSupport ServiceAppProtocol
    ServiceNodeExclusion ServiceTopology VolumeSnapshotDataSource
  23: >
    AllowInsecureBackendProxy BoundServiceAccountTokenVolume CronJobControllerV2 NodeLease
    ServiceAccountIssuerDiscovery StartupProbe SupportNodePidsLimit SupportPodPidsLimit Sysctls
  24: >
    HugePageStorageMediumSize ImmutableEphemeralVolumes NamespaceDefaultLabelName RuntimeClass SetHostnameAsFQDN
    StreamingProxyRedirects ValidateProxyRedirects WarningHeaders csiMigrationRBD
  25: >
    CSIServiceAccountToken CSIVolumeFSGroupPolicy ConfigurableFSGroupPolicy EndpointSlice EndpointSliceNodeName
    EndpointSliceProxying GenericEphemeralVolume IPv6DualStack IngressClassNamespacedParams PodDisruptionBudget
    SelectorIndex StorageObjectInUseProtection TTLAfterFinished VolumeSubpath WindowsEndpointSliceProxying
  26: >
    CSIMigrationOpenStack CSRDuration DefaultPodTopologySpread DynamicKubeletConfig IndexedJob NonPreemptingPriority
    PodAffinityNamespaceSelector PodOverhead PreferNominatedNode ServiceLBNodePortControl ServiceLoadBalancerClass
    SuspendJob
  27: >
    CSIInlineVolume CSIMigration CSIMigrationAWS CSIMigrationAzureDisk ControllerManagerLeaderMigration
    DaemonSetUpdateSurge EphemeralContainers ExpandCSIVolumes ExpandInUsePersistentVolumes ExpandPersistentVolumes
    IdentifyPodOS LocalStorageCapacityIsolation NetworkPolicyEndPort StatefulSetMinReadySeconds
  28: >
    AdvancedAuditing CSIMigrationGCE CSIStorageCapacity DelegateFSGroupToCSIDriver DevicePlugins
    DisableAcceleratorUsageMetrics DryRun EndpointSliceTerminatingCondition KubeletCredentialProviders
    MixedProtocolLBService NetworkPolicyStatus PodHasNetworkCondition PodSecurity ServiceIPStaticSubrange
    ServiceInternalTrafficPolicy UserNamespacesStatelessPodsSupport WindowsHostProcessContainers
  29: >
    CSIMigrationvSphere CronJobTimeZone DownwardAPIHugePages GRPCContainerProbe JobMutableNodeSchedulingDirectives
    JobTrackingWithFinalizers LegacyServiceAccountTokenNoAutoGeneration MultiCIDRRangeAllocator OpenAPIV3
    ProbeTerminationGracePeriod RetroactiveDefaultStorageClass SeccompDefault TopologyManager
  30: >
    APISelfSubjectReview CSIMigrationAzureFile ExpandedDNSConfig ExperimentalHostUserNamespaceDefaulting
    IPTablesOwnershipCleanup KubeletPodResources KubeletPodResourcesGetAllocatable LegacyServiceAccountTokenTracking
    MinimizeIPTablesRestore ProxyTerminatingEndpoints RemoveSelfLink SecurityContextDeny
  31: >
    APIPriorityAndFairness CSIMigrationRBD CSINodeExpandSecret ConsistentHTTPGetHandlers
    CustomResourceValidationExpressions DefaultHostNetworkHostPortsInPodTemplates InTreePluginAWSUnregister
    InTreePluginAzureDiskUnregister InTreePluginAzureFileUnregister InTreePluginGCEUnregister
    InTreePluginOpenStackUnregister InTreePluginRBDUnregister InTreePluginvSphereUnregister JobReadyPods
    ReadWriteOncePod ServiceNodePortStaticSubrange SkipReadOnlyValidationGCE
  32: >
    CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2 KMSv2KDF
    LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction
    NodeOutOfServiceVolumeDetach PodHostIPs ServerSideApply ServerSideFieldValidation StableLoadBalancerNodeSet
    ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares
  33: >
    APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor AppArmorFields CPUManager
    DisableCloudProviders DisableKubeletCloudCredentialProviders EfficientWatchResumption JobPodFailurePolicy
    KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime
    RemainingItemCount VolumeCapacityPriority WatchBookmark
  34: >
    DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions StatefulSetStartOrdinal
  35: >
    AllowServiceLBStatusOnNonLB ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode PodIndexLabel
    ProbeHostPodSecurityStandards SizeMemoryBackedVolumes StatefulSetAutoDeletePVC StrictCostEnforcementForVAP
    StrictCostEnforcementForWebhooks UserNamespacesPodSecurityStandards
  36: >
    CSIMigrationPortworx HonorPVReclaimPolicy InPlacePodVerticalScalingAllocatedStatus InTreePluginPortworxUnregister
    MemoryManager ServiceTrafficDistribution StructuredAuthorizationConfiguration TopologyAwareHints
    WatchFromStorageWithoutResourceVersion
  37: >
    APIServerTracing AnonymousAuthConfigurableEndpoints AnyVolumeDataSource AuthorizeNodeWithSelectors
    AuthorizeWithSelectors BtreeWatchCache ConsistentListFromCache GangScheduling JobBackoffLimitPerIndex
    JobPodReplacementPolicy JobSuccessPolicy LogarithmicScaleDown OrderedNamespaceDeletion PodLifecycleSleepAction
    PodLifecycleSleepActionAllowZero PreventStaticPodAPIReferences RelaxedDNSSearchValidation
    ResilientWatchCacheInitialization RetryGenerateName SchedulerQueueingHints SidecarContainers
    StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration
    WorkloadAwarePreemption
  38: >
    AggregatedDiscoveryRemoveBetaType AllowOverwriteTerminationGracePeriodSeconds CRDValidationRatcheting
    CustomResourceFieldSelectors DynamicResourceAllocation ExecProbeTimeout KubeletTracing MatchLabelKeysInPodAffinity
    PodSchedulingReadiness SeparateTaintEvictionController ServiceAccountTokenPodNodeInfo SystemdWatchdog
    WindowsHostNetwork

# Gates with the only value that they still take.
locked:
  20: >
    AttachVolumeLimit=true BlockVolume=true CSIBlockVolume=true CSIDriverRegistry=true CSINodeInfo=true
    EvenPodsSpread=true ExternalPolicyForExternalIP=true NodeLease=true RotateKubeletClientCertificate=true
    RuntimeClass=true SCTPSupport=true SelectorIndex=true ServiceAppProtocol=true StartupProbe=true
    SupportNodePidsLimit=true SupportPodPidsLimit=true TokenRequest=true TokenRequestProjection=true
    VolumePVCDataSource=true VolumeSnapshotDataSource=true WatchBookmark=true WindowsGMSA=true
    WindowsRunAsUserName=true
  21: >
    AllowInsecureBackendProxy=true CRIContainerLogRotation=true EndpointSlice=true EndpointSliceNodeName=true
    ImmutableEphemeralVolumes=true LegacyNodeRoleBehavior=false NodeDisruptionExclusion=true PodDisruptionBudget=true
    RootCAConfigMap=true RunAsGroup=true ServiceAccountIssuerDiscovery=true ServiceNodeExclusion=true Sysctls=true
  22: >
    BoundServiceAccountTokenVolume=true CSIServiceAccountToken=true CronJobControllerV2=true
    EndpointSliceProxying=true HugePageStorageMediumSize=true NamespaceDefaultLabelName=true SetHostnameAsFQDN=true
    WarningHeaders=true WindowsEndpointSliceProxying=true
  23: >
    CSIVolumeFSGroupPolicy=true ConfigurableFSGroupPolicy=true GenericEphemeralVolume=true IPv6DualStack=true
    IngressClassNamespacedParams=true StorageObjectInUseProtection=true TTLAfterFinished=true VolumeSubpath=true
  24: >
    CSIMigrationOpenStack=true CSIStorageCapacity=true CSRDuration=true ControllerManagerLeaderMigration=true
    DefaultPodTopologySpread=true EfficientWatchResumption=true IndexedJob=true NonPreemptingPriority=true
    PodAffinityNamespaceSelector=true PodOverhead=true PreferNominatedNode=true RemoveSelfLink=true
    ServiceLBNodePortControl=true ServiceLoadBalancerClass=true SuspendJob=true
  25: >
    CSIInlineVolume=true CSIMigration=true CSIMigrationAWS=true CSIMigrationAzureDisk=true CSIMigrationGCE=true
    DaemonSetUpdateSurge=true DisableAcceleratorUsageMetrics=true EphemeralContainers=true IdentifyPodOS=true
    LocalStorageCapacityIsolation=true NetworkPolicyEndPort=true PodSecurity=true StatefulSetMinReadySeconds=true
  26: >
    CPUManager=true CSIMigrationvSphere=true DelegateFSGroupToCSIDriver=true DevicePlugins=true DryRun=true
    EndpointSliceTerminatingCondition=true JobTrackingWithFinalizers=true KubeletCredentialProviders=true
    MixedProtocolLBService=true ServerSideApply=true ServiceIPStaticSubrange=true ServiceInternalTrafficPolicy=true
    WindowsHostProcessContainers=true
  27: >
    AdvancedAuditing=true CSIMigrationAzureFile=true CronJobTimeZone=true DownwardAPIHugePages=true
    GRPCContainerProbe=true JobMutableNodeSchedulingDirectives=true LegacyServiceAccountTokenNoAutoGeneration=true
    OpenAPIV3=true SeccompDefault=true ServerSideFieldValidation=true TopologyManager=true
  28: >
    APISelfSubjectReview=true ExpandedDNSConfig=true ExperimentalHostUserNamespaceDefaulting=false
    IPTablesOwnershipCleanup=true KubeletPodResources=true KubeletPodResourcesGetAllocatable=true
    LegacyServiceAccountTokenTracking=true MinimizeIPTablesRestore=true NodeOutOfServiceVolumeDetach=true
    ProbeTerminationGracePeriod=true ProxyTerminatingEndpoints=true RetroactiveDefaultStorageClass=true
  29: >
    APIListChunking=true APIPriorityAndFairness=true CSINodeExpandSecret=true CustomResourceValidationExpressions=true
    JobReadyPods=true KMSv2=true KMSv2KDF=true ReadWriteOncePod=true RemainingItemCount=true
    ServiceNodePortStaticSubrange=true
  30: >
    AdmissionWebhookMatchConditions=true AggregatedDiscoveryEndpoint=true CloudDualStackNodeIPs=true
    ConsistentHTTPGetHandlers=true HPAContainerMetrics=true LegacyServiceAccountTokenCleanUp=true
    MinDomainsInPodTopologySpread=true NewVolumeManagerReconstruction=true PodHostIPs=true PodSchedulingReadiness=true
    StableLoadBalancerNodeSet=true ValidatingAdmissionPolicy=true ZeroLimitedNominalConcurrencyShares=true
  31: >
    AppArmor=true AppArmorFields=true DevicePluginCDIDevices=true DisableCloudProviders=true
    DisableKubeletCloudCredentialProviders=true ElasticIndexedJob=true JobPodFailurePolicy=true
    KubeProxyDrainingTerminatingNodes=true LogarithmicScaleDown=true PDBUnhealthyPodEvictionPolicy=true
    PersistentVolumeLastPhaseTransitionTime=true PodDisruptionConditions=true StatefulSetStartOrdinal=true
  32: >
    AllowServiceLBStatusOnNonLB=false ComponentSLIs=true CronJobsScheduledAnnotation=true
    CustomResourceFieldSelectors=true LoadBalancerIPMode=true MemoryManager=true PodIndexLabel=true
    RetryGenerateName=true ServiceAccountTokenJTI=true ServiceAccountTokenNodeBindingValidation=true
    ServiceAccountTokenPodNodeInfo=true SizeMemoryBackedVolumes=true StatefulSetAutoDeletePVC=true
    StrictCostEnforcementForVAP=true StrictCostEnforcementForWebhooks=true StructuredAuthorizationConfiguration=true
  33: >
    AnyVolumeDataSource=true BtreeWatchCache=true CPUManagerPolicyOptions=true CRDValidationRatcheting=true
    CSIMigrationPortworx=true HonorPVReclaimPolicy=true JobBackoffLimitPerIndex=true JobSuccessPolicy=true
    MatchLabelKeysInPodAffinity=true NFTablesProxyMode=true NodeInclusionPolicyInPodTopologySpread=true
    RecursiveReadOnlyMounts=true ServiceAccountTokenNodeBinding=true ServiceTrafficDistribution=true
    SidecarContainers=true TopologyAwareHints=true WatchFromStorageWithoutResourceVersion=false
  34: >
    APIServerTracing=true AnonymousAuthConfigurableEndpoints=true AuthorizeNodeWithSelectors=true
    AuthorizeWithSelectors=true ConsistentListFromCache=true JobPodReplacementPolicy=true
    KubeletCgroupDriverFromCRI=true KubeletTracing=true MultiCIDRServiceAllocator=true NodeSwap=true
    OrderedNamespaceDeletion=true PodLifecycleSleepAction=true PodLifecycleSleepActionAllowZero=true
    ProbeHostPodSecurityStandards=true RecoverVolumeExpansionFailure=true RelaxedDNSSearchValidation=true
    RelaxedEnvironmentVariableValidation=true ResilientWatchCacheInitialization=true SchedulerQueueingHints=true
    SeparateTaintEvictionController=true StreamingCollectionEncodingToJSON=true
    StreamingCollectionEncodingToProtobuf=true StructuredAuthenticationConfiguration=true WinDSR=true WinOverlay=true
  35: >
    AggregatedDiscoveryRemoveBetaType=true AllowOverwriteTerminationGracePeriodSeconds=false
    DisableAllocatorDualWrite=true DynamicResourceAllocation=true ExecProbeTimeout=true ImageMaximumGCAge=true
    InPlacePodVerticalScaling=true JobManagedBy=true PodObservedGenerationTracking=true
    PreferSameTrafficDistribution=true SupplementalGroupsPolicy=true SystemdWatchdog=true
  36: >
    CSIServiceAccountTokenSecrets=true DRAAdminAccess=true DeclarativeValidation=true DisableNodeKubeProxyVersion=true
    ExternalServiceAccountTokenSigner=true GitRepoVolumeDriver=false ImageVolume=true InOrderInformers=true
    KubeletFineGrainedAuthz=true KubeletPSI=true KubeletPodResourcesDynamicResources=true KubeletPodResourcesGet=true
    MutableCSINodeAllocatableCount=true NodeLogQuery=true ProcMountType=true SELinuxChangePolicy=true
    SELinuxMountReadWriteOncePod=true SeparateCacheWatchRPC=false TopologyManagerPolicyOptions=true
    UserNamespacesSupport=true VolumeAttributesClass=true
  37: >
    DRAExtendedResource=true DRAPrioritizedList=true DRAResourceClaimDeviceStatus=true
    DeclarativeValidationTakeover=false DisableCPUQuotaWithExclusiveCPUs=true HPAConfigurableTolerance=true
    HostnameOverride=true InPlacePodVerticalScalingInitContainers=true NodeDeclaredFeatures=true
    PLEGOnDemandRelist=true PodReadyToStartContainersCondition=true RelaxedServiceNameValidation=true
    WatchCacheInitializationPostStartHook=true
  38: >
    AuthorizePodWebsocketUpgradeCreatePermission=true DRADeviceTaintRules=true DRADeviceTaints=true EnvFiles=true
    ExtendWebSocketsToKubelet=true HPAGeneration=true PortForwardWebsockets=true StrictIPCIDRValidation=true
    TranslateStreamCloseWebsocketRequests=true
