package preflight

// group is a section of docs/findings.md.
type group struct {
	title string
	groupOptions
	checks []check
}

type groupOptions struct {
	// always marks checks that also run on an empty route. The others may rely on Route[0].
	always bool
	// nodeHopsOnly hides from the checks the hops that only change a distribution's version, and so touch no node.
	nodeHopsOnly bool
	// destructive sets the field of that name in the findings.
	destructive bool
}

// groups lists every check. Findings of equal severity and hop are shown in this order.
func groups() []group {
	general, ofHosts := groupOptions{}, groupOptions{nodeHopsOnly: true}
	destructive := groupOptions{nodeHopsOnly: true, destructive: true}
	return []group{
		{"Health", groupOptions{always: true}, []check{
			hostUnreachable, nodeNotInInventory, roleDiffers, hostOutsideCluster,
			nodeNotReady, nodeUnderPressure, controlPlaneUnhealthy, kubeletAhead, nodeCordoned,
			etcdUnhealthy, etcdAlarm, etcdLearner, etcdTwoMembers,
			mixedControlPlane, furyctlUnfinished, recordGoesStale, nodeController, clusterAPI,
		}},
		{"Drains", general, drainChecks},
		{"Gates", general, gateChecks},
		{"Removed APIs", general, []check{removedAPICalled, removedAPIWritten, removedAPIInHelm}},
		{"Network plugins and add-ons", general, scheduleChecks},
		{"Hosts", ofHosts, []check{
			kubeadmMissing, kubeletOutsidePackage, programMissing, readOnlyPath, stagingNotExecutable, runtimeConfigInvalid,
			diskSpace, clockOffset, swapOn, rebootUnsafe, kernelTooOld, kernelConfigMissing,
		}},
		{"Supply", ofHosts, []check{
			packageSourceMissing, releaseUnavailable, binariesInstead, repositoryKey, legacyRepository, packageDatabaseReadOnly,
			imageUnavailable, imageRepository, bundleIncomplete,
		}},
		{"Removed flags, feature gates and other settings", destructive, removedChecks},
		{"Drift", destructive, []check{
			manifestDrift, etcdDataDir, strayManifest, kubeletDrift, configPending, imageDrift, addonDrift, patchesMissing, packageFileEdited,
		}},
		{"Changes in particular releases", ofHosts, []check{
			dockershim, runtimeTooOld, containerdOne, criSocket, cgroupDriver, cgroupV1, cgroupV1Kept,
			masterLabel, inTreeProvider, inTreeCredentials, inTreeVolume, gitRepoVolume, flexVolume, seLinuxMount, seccompAnnotation,
			pkiUnmounted, schedulerConfig, apiServerFile, kmsV1, proxyMode, staticPodReferences,
			kubeletSettingChanged, kubeletIDRange, emptyFlagsFile, releaseNotes,
		}},
		{"The switch to cgroup v2", groupOptions{always: true}, cgroupChecks},
		{"The path of the container runtime", ofHosts, runtimePathChecks},
		{"A requested version of containerd", groupOptions{always: true}, []check{runtimeNotMoved}},
		{"The container runtime's settings", ofHosts, []check{runtimeConfig, runtimeDefaults, imageSchemaOne, dockerSetting, dockerInUse, dockerLogs}},
		{"etcd's versions", general, []check{etcdMinimum, etcdV2, externalEtcdOld, etcdNotUpgradable}},
		{"Certificates", ofHosts, []check{certificateExpiry, certificateNotRenewed, kubeconfigCopy}},
		{"Renewing certificates", general, renewalChecks},
		{"Rollbacks, own add-ons and partial runs", general, []check{noRollback, sharedEtcd, configMapHidden, kubeletsDeferred}},
		{"The trial of the new programs", ofHosts, []check{targetRejects}},
		{"Rehearsals", general, rehearsalChecks},
		{"The configuration file", general, []check{groupEmpty, groupMemberUnknown, hookNodeUnknown, scopeMissed, notInRoute}},
		{"Backups", general, []check{backupSpace, backupUnencrypted}},
		{"Add-ons from --config", general, []check{addonConflict, addonRejected}},
		{"Helm charts", general, chartChecks},
		{"The run itself", general, runChecks},
	}
}

// drainChecks is the one group that also runs by itself, in Drains.
var drainChecks = []check{
	budgetNeverMet, budgetSpent, budgetManaged, unmanagedPods, emptyDirPods,
	replicasStuck, podsWithNoRoom, workloadOutage, webhookOutage, consentUnused,
}

// removedChecks edit files, so a repair that copies one of those applies them first.
var removedChecks = []check{
	removedFlag, removedGate, removedPlugin, removedController, removedAPIVersion, removedField, removedSettingDropped,
	configFormat, removedAPIStored,
}

func allChecks() (checks []check) {
	for _, group := range groups() {
		for _, c := range group.checks {
			c.groupOptions = group.groupOptions
			checks = append(checks, c)
		}
	}
	return checks
}
