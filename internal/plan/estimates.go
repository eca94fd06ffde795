package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubehop/kubehop/internal/cluster"
)

// How long steps take on a cluster that has no history yet. cluster.Pace replaces these times with the cluster's own.
// They are means from the lab's logs, rounded up where real downloads, data and pods are slower.

// seconds is a step's time on a worker or for the whole cluster, and on a control plane or another host of etcd.
type seconds struct{ worker, server int }

var usualTimes = map[cluster.StepKind]seconds{
	cluster.StepBaseline:           {8, 8},
	cluster.StepHook:               {10, 10},
	cluster.StepRepositoryKey:      {1, 1},
	cluster.StepDeliver:            {13, 20},
	cluster.StepStage:              {45, 50},
	cluster.StepImportImages:       {5, 5},
	cluster.StepStageEtcd:          {6, 6},
	cluster.StepStageRuntime:       {10, 12},
	cluster.StepStageContainerd:    {15, 30},
	cluster.StepBackup:             {3, 3},
	cluster.StepRepair:             {1, 1},
	cluster.StepValidateFlags:      {2, 18},
	cluster.StepEtcd:               {43, 43},
	cluster.StepAddon:              {20, 20},
	cluster.StepChart:              {20, 20},
	cluster.StepAwaitAddon:         {120, 120},
	cluster.StepAddonHealth:        {5, 5},
	cluster.StepRepairRelease:      {1, 1},
	cluster.StepCordon:             {0, 0},
	cluster.StepHideConfigMaps:     {0, 0},
	cluster.StepUpgradeApply:       {68, 68},
	cluster.StepUpgradeNode:        {1, 62},
	cluster.StepRestoreConfigMaps:  {0, 0},
	cluster.StepRestoreAddonEdits:  {1, 1},
	cluster.StepControlPlaneHealth: {5, 5},
	cluster.StepRestartKubelet:     {9, 9},
	cluster.StepTaint:              {0, 0},
	cluster.StepDrain:              {2, 2},
	cluster.StepToContainerd:       {50, 60},
	cluster.StepDockerBack:         {30, 30},
	cluster.StepRuntime:            {25, 50},
	cluster.StepRuntimeBack:        {5, 5},
	cluster.StepCgroup:             {10, 10},
	cluster.StepCgroupBoot:         {180, 180},
	cluster.StepCgroupBack:         {180, 180},
	cluster.StepMoveSource:         {1, 1},
	cluster.StepKubelet:            {23, 40},
	cluster.StepReboot:             {180, 180},
	cluster.StepNodeHealth:         {3, 5},
	cluster.StepUncordon:           {0, 0},
	cluster.StepSettle:             {1, 1},
	cluster.StepStorage:            {1, 1},
	cluster.StepProbes:             {1, 1},
	cluster.StepNetwork:            {7, 7},
	cluster.StepSoak:               {0, 0},
	cluster.StepVerify:             {3, 3},
	cluster.StepRecordDistribution: {1, 1},
	cluster.StepTidy:               {1, 1},
	cluster.StepBeginPass:          {1, 1},
	cluster.StepNodeDone:           {1, 1},
	cluster.StepRecover:            {5, 5},
	cluster.StepRestorePrepare:     {3, 3},
	cluster.StepRestoreKubelet:     {4, 7},
	cluster.StepKubeletHealth:      {10, 17},
	cluster.StepRestoreStop:        {10, 10},
	cluster.StepRestoreData:        {1, 2},
	cluster.StepRestoreStart:       {1, 1},
	cluster.StepRestoreRelease:     {2, 2},
	cluster.StepRenew:              {1, 2},
	cluster.StepRevive:             {4, 28},
	cluster.StepReload:             {4, 20},
	cluster.StepRenewalHealth:      {10, 19},
}

// The steps that take another time than the rest of their kind.
const (
	// On a sole control plane, kubeadm and the kubelet have no other API server to ask while theirs restarts.
	soleKubeadmTime   = 77 * time.Second
	stagedAlreadyTime = time.Second
	downloadedTime    = 3 * time.Second
	trialFilesTime    = 3 * time.Second
	externalEtcdTime  = 9 * time.Second
	chartCRDsTime     = 5 * time.Second
	// A DaemonSet's rollout takes one node at a time by default.
	rolloutTimePerNode = 15 * time.Second
	// Storage recovers after a node's turn. Rook looks once a minute, and a node with replicas must catch up.
	storageRecoveryTime = 5 * time.Second
	cephRecoveryTime    = 30 * time.Second
	replicaRecoveryTime = 60 * time.Second
	// A rollback fetches no images with the old programs, reads no pods, and verifies a control plane that has only just started.
	oldProgramsTime   = 10 * time.Second
	deliverBackupTime = 2 * time.Second
	drainBackTime     = 12 * time.Second
	verifyReturnTime  = 15 * time.Second
)

func usualTime(kind cluster.StepKind, server bool) time.Duration {
	if server {
		return time.Duration(usualTimes[kind].server) * time.Second
	}
	return time.Duration(usualTimes[kind].worker) * time.Second
}

// stopTime is how long the slowest of some pods is expected to need to stop. Most pods use little of a short grace period,
// but a long one has been chosen for a pod that needs it.
func stopTime(pods []*corev1.Pod) time.Duration {
	const short, longest = 60, 600
	grace := int64(0)
	for _, pod := range pods {
		grace = max(grace, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	}
	if grace <= short {
		grace /= 3
	}
	return time.Duration(min(grace, longest)) * time.Second
}

func (p planner) rolloutTime() time.Duration {
	return rolloutTimePerNode * time.Duration(len(p.Facts.Nodes))
}

// stagedAlready reports whether a node has the hop's downloads, or will have got them during the route's hop before.
func (p planner) stagedAlready(node *cluster.Node) bool {
	follows := func(earlier cluster.Hop) bool { return earlier.TouchesNodes() && earlier.Kubernetes.Less(p.version) }
	return node.Host.Job(p.version, cluster.StepStage) == cluster.JobSucceeded || p.Options.Bundle == "" && slices.ContainsFunc(p.Route, follows)
}
