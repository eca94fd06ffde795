# Settings by the first minor of Kubernetes 1.x that refuses to start with them.
#
# Gates from 1.30 on are the differences between the lists of gates in the source of each minor of
# kubernetes/kubernetes (pkg/features, test/compatibility_lifecycle). The rest follows the release notes in
# kubernetes/sig-release and is not complete. The target binaries have the last word, after staging.

flags:
- {minor: 20, owners: kube-apiserver, names: basic-auth-file, manual: move its users to tokens or client certificates}
- {minor: 22, owners: kubelet, names: chaos-chance}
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
- minor: 24
  owners: kube-apiserver
  names: address port insecure-port insecure-bind-address target-ram-mb deserialization-cache-size
- {minor: 24, owners: kube-apiserver, names: experimental-encryption-provider-config, successor: encryption-provider-config}
- {minor: 24, owners: kube-controller-manager kube-scheduler, names: address port}
- {minor: 24, owners: kube-controller-manager, names: deployment-controller-sync-period}
- {minor: 25, owners: kubelet, names: experimental-kernel-memcg-notification, successor: kernel-memcg-notification}
- {minor: 25, owners: kube-apiserver, names: service-account-api-audiences, successor: api-audiences}
- {minor: 25, owners: kube-controller-manager, names: experimental-cluster-signing-duration, successor: cluster-signing-duration}
- {minor: 25, owners: kube-controller-manager, names: deleting-pods-qps deleting-pods-burst register-retry-count}
- minor: 26
  owners: kubelet kube-apiserver kube-controller-manager kube-scheduler
  names: >
    logtostderr alsologtostderr log-dir log-file log-file-max-size log-backtrace-at stderrthreshold add-dir-header
    one-output skip-headers skip-log-headers
- {minor: 27, owners: kubelet, names: container-runtime, cleanedBy: 26}
- {minor: 27, owners: kubelet kube-apiserver, names: master-service-namespace}
- {minor: 27, owners: kube-controller-manager, names: pod-eviction-timeout enable-taint-manager}
- {minor: 28, owners: kube-scheduler, names: lock-object-name, successor: leader-elect-resource-name}
- {minor: 28, owners: kube-scheduler, names: lock-object-namespace, successor: leader-elect-resource-namespace}
- {minor: 30, owners: kubelet, names: azure-container-registry-config, manual: move to an image credential provider}
- {minor: 31, owners: kubelet, names: keep-terminated-pod-volumes iptables-masquerade-bit iptables-drop-bit}
- minor: 31
  owners: kube-controller-manager
  names: >
    horizontal-pod-autoscaler-upscale-delay horizontal-pod-autoscaler-downscale-delay volume-host-cidr-denylist
    volume-host-allow-local-loopback
- {minor: 33, owners: kube-apiserver, names: cloud-provider cloud-config}
- {minor: 34, owners: kubelet, names: cloud-config register-schedulable}
- {minor: 34, owners: etcd, names: enable-v2 experimental-enable-v2v3 proxy proxy-*}
- {minor: 35, owners: kubelet, names: pod-infra-container-image, cleanedBy: 35}
- {minor: 37, owners: kube-controller-manager, names: concurrent-service-syncs}
- minor: 37
  owners: kubelet
  names: >
    application-metrics-count-limit boot-id-file container-hints containerd containerd-namespace enable-load-reader
    event-storage-age-limit event-storage-event-limit global-housekeeping-interval log-cadvisor-usage machine-id-file
    storage-driver-*
- {minor: 37, owners: etcd, names: experimental-*, manual: use the flag or feature gate that replaced it in etcd 3.6}

plugins:
  20: PodPreset
  25: PodSecurityPolicy
  30: SecurityContextDeny
  31: PersistentVolumeLabel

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
  21: >
    AttachVolumeLimit BlockVolume CSIBlockVolume CSIDriverRegistry CSINodeInfo TokenRequest TokenRequestProjection
    WindowsGMSA WindowsRunAsUserName
  22: >
    CRIContainerLogRotation CSIMigrationvSphereComplete RootCAConfigMap RunAsGroup ServiceAppProtocol
    VolumeSnapshotDataSource
  23: >
    AllowInsecureBackendProxy BoundServiceAccountTokenVolume NodeLease ServiceAccountIssuerDiscovery StartupProbe
    SupportNodePidsLimit SupportPodPidsLimit
  24: >
    ImmutableEphemeralVolumes NamespaceDefaultLabelName SetHostnameAsFQDN StreamingProxyRedirects
    ValidateProxyRedirects WarningHeaders
  25: >
    CSIServiceAccountToken ConfigurableFSGroupPolicy EndpointSlice EndpointSliceNodeName EndpointSliceProxying
    GenericEphemeralVolume IPv6DualStack IngressClassNamespacedParams StorageObjectInUseProtection TTLAfterFinished
    VolumeSubpath WindowsEndpointSliceProxying
  26: >
    CSRDuration DefaultPodTopologySpread DynamicKubeletConfig IndexedJob NonPreemptingPriority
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
    CSIMigrationPortworx HonorPVReclaimPolicy InPlacePodVerticalScalingAllocatedStatus
    InTreePluginPortworxUnregister MemoryManager ServiceTrafficDistribution StructuredAuthorizationConfiguration
    TopologyAwareHints WatchFromStorageWithoutResourceVersion
  37: >
    APIServerTracing AnonymousAuthConfigurableEndpoints AnyVolumeDataSource AuthorizeNodeWithSelectors
    AuthorizeWithSelectors BtreeWatchCache ConsistentListFromCache GangScheduling JobBackoffLimitPerIndex
    JobPodReplacementPolicy JobSuccessPolicy LogarithmicScaleDown OrderedNamespaceDeletion PodLifecycleSleepAction
    PodLifecycleSleepActionAllowZero PreventStaticPodAPIReferences RelaxedDNSSearchValidation
    ResilientWatchCacheInitialization RetryGenerateName SchedulerQueueingHints SidecarContainers
    StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration
    WorkloadAwarePreemption

# Gates with the only value that they still take. Those under 29 may have been locked earlier.
locked:
  24: >
    RemoveSelfLink=true
  25: >
    CSIInlineVolume=true CSIMigration=true CSIMigrationAWS=true CSIMigrationGCE=true DaemonSetUpdateSurge=true
    DisableAcceleratorUsageMetrics=true EphemeralContainers=true IdentifyPodOS=true
    LocalStorageCapacityIsolation=true NetworkPolicyEndPort=true PodSecurity=true StatefulSetMinReadySeconds=true
  29: >
    APIListChunking=true APIPriorityAndFairness=true APISelfSubjectReview=true CPUManager=true
    CSIMigrationAzureFile=true CSINodeExpandSecret=true CustomResourceValidationExpressions=true
    ExpandedDNSConfig=true ExperimentalHostUserNamespaceDefaulting=false IPTablesOwnershipCleanup=true
    JobReadyPods=true KMSv2=true KMSv2KDF=true KubeletPodResources=true KubeletPodResourcesGetAllocatable=true
    LegacyServiceAccountTokenTracking=true MinimizeIPTablesRestore=true NodeOutOfServiceVolumeDetach=true
    ProxyTerminatingEndpoints=true ReadWriteOncePod=true ServerSideApply=true ServerSideFieldValidation=true
    ServiceNodePortStaticSubrange=true
  30: >
    AdmissionWebhookMatchConditions=true AggregatedDiscoveryEndpoint=true CloudDualStackNodeIPs=true
    ConsistentHTTPGetHandlers=true EfficientWatchResumption=true HPAContainerMetrics=true
    LegacyServiceAccountTokenCleanUp=true MinDomainsInPodTopologySpread=true NewVolumeManagerReconstruction=true
    PodHostIPs=true PodSchedulingReadiness=true RemainingItemCount=true StableLoadBalancerNodeSet=true
    ValidatingAdmissionPolicy=true WatchBookmark=true ZeroLimitedNominalConcurrencyShares=true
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
    StreamingCollectionEncodingToProtobuf=true StructuredAuthenticationConfiguration=true WinDSR=true
    WinOverlay=true
  35: >
    AggregatedDiscoveryRemoveBetaType=true AllowOverwriteTerminationGracePeriodSeconds=false
    DisableAllocatorDualWrite=true DynamicResourceAllocation=true ExecProbeTimeout=true ImageMaximumGCAge=true
    InPlacePodVerticalScaling=true JobManagedBy=true PodObservedGenerationTracking=true
    PreferSameTrafficDistribution=true SupplementalGroupsPolicy=true SystemdWatchdog=true
  36: >
    CSIServiceAccountTokenSecrets=true DRAAdminAccess=true DeclarativeValidation=true
    DisableNodeKubeProxyVersion=true ExternalServiceAccountTokenSigner=true GitRepoVolumeDriver=false
    ImageVolume=true KubeletFineGrainedAuthz=true KubeletPSI=true KubeletPodResourcesDynamicResources=true
    KubeletPodResourcesGet=true MutableCSINodeAllocatableCount=true NodeLogQuery=true ProcMountType=true
    SELinuxChangePolicy=true SELinuxMountReadWriteOncePod=true SeparateCacheWatchRPC=false
    TopologyManagerPolicyOptions=true UserNamespacesSupport=true VolumeAttributesClass=true
  37: >
    DRAExtendedResource=true DRAPrioritizedList=true DRAResourceClaimDeviceStatus=true
    DeclarativeValidationTakeover=false DisableCPUQuotaWithExclusiveCPUs=true HPAConfigurableTolerance=true
    HostnameOverride=true InPlacePodVerticalScalingInitContainers=true NodeDeclaredFeatures=true
    PLEGOnDemandRelist=true PodReadyToStartContainersCondition=true RelaxedServiceNameValidation=true
    WatchCacheInitializationPostStartHook=true
