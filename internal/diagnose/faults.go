package diagnose

type fault struct {
	patterns       []string // parts of a line, in any case; short, as the wording changes between minors
	cause, remedy  string
	onControlPlane string
	transient      bool
}

// faults lists root causes before the errors that wrap them, and transient faults last.
var faults = []fault{
	{
		patterns: []string{"this node has no working kubelet"},
		cause:    "the node has no working kubelet, not even with its old program and settings",
		remedy:   "read `journalctl -u kubelet` on the node, and see that its container runtime is up",
	},
	{
		patterns: []string{"the old kubelet does not start"},
		cause:    "the old kubelet does not start with what the new kubeadm writes, so it has its own files back",
		remedy:   "add --kubelets every-hop",
	},
	{
		patterns: []string{"could not be brought back: it "},
		cause:    "the node is not whole, not even with its old container runtime",
		remedy:   "read `journalctl -u containerd -u crio -u kubelet` on the node",
	},
	{
		patterns: []string{"rejects a setting: containerd ", "rejects a setting: CRI-O "},
		cause:    "the new container runtime does not start with the node's configuration",
		remedy:   "correct what it names under /etc/containerd or /etc/crio; if kubehop is wrong about that, add --ignore target-rejects-flags",
	},
	{
		patterns: []string{"the target rejects a "},
		cause:    "the new version does not start with a setting that is in use",
		remedy: "remove it where the component gets it: kubeadm-config, the patches, the kubelet's ConfigMap, " +
			"/var/lib/kubelet/kubeadm-flags.env or /etc/default/kubelet; if kubehop is wrong about that, add --ignore target-rejects-flags",
	},
	{
		patterns: []string{"fatal error rolling back local etcd cluster"},
		cause:    "the new etcd failed, and kubeadm could not bring the old one back",
		remedy:   "do not retry yet: restore this member from /etc/kubernetes/tmp/kubeadm-backup-etcd-*, or from the backup on the bastion",
	},
	{
		patterns:       []string{"no space left on device", "You don't have enough free space", "more space needed on the", "more space on the"},
		cause:          "a disk is full",
		remedy:         "free some space: `df -h` shows where, and `crictl rmi --prune` removes unused images",
		onControlPlane: "kubeadm's old copies of etcd in /etc/kubernetes/tmp are often the cause",
	},
	{
		patterns: []string{"too many learner member in cluster"},
		cause:    "etcd 3.6 was started on data from before 3.5.20, and takes promoted members for learners",
		remedy:   "go back to etcd 3.5, bring every member to 3.5.32 or later, and try again",
	},
	{
		patterns: []string{"failed to parse kubelet flag", "unknown flag:"},
		cause:    "a flag that is in use has been removed",
		remedy:   "delete it from /var/lib/kubelet/kubeadm-flags.env, /etc/default/kubelet or kubeadm-config, and restart the component",
	},
	{
		patterns: []string{"unrecognized feature gate"},
		cause:    "a feature gate that is in use has been removed",
		remedy:   "delete it from kubeadm-config, kubelet-config and the component's own file",
	},
	{
		patterns: []string{"is not a valid feature name"},
		cause:    "kubeadm-config names a feature gate that kubeadm no longer has",
		remedy:   "delete it from featureGates with `kubectl -n kube-system edit configmap kubeadm-config`",
	},
	{
		patterns: []string{"kubelet is configured to not run on a host using cgroup v1", "cgroups v1 support is deprecated"},
		cause:    "from 1.35 the kubelet refuses cgroup v1",
		remedy:   "switch the node with --cgroup-v2, or set failCgroupV1: false in the ConfigMap kubelet-config",
	},
	{
		patterns: []string{"unknown service runtime.v1.RuntimeService"},
		cause:    "the container runtime does not speak CRI v1",
		remedy:   "install containerd 1.6 or later, with its cri plugin enabled",
	},
	{
		patterns: []string{"could not connect to the container runtime"},
		cause:    "nothing answers at the socket that kubeadm has for the container runtime",
		remedy:   "start the runtime, or set its socket as containerRuntimeEndpoint in /var/lib/kubelet/instance-config.yaml",
	},
	{
		patterns: []string{"[ERROR ContainerRuntimeVersion]"},
		cause:    "the container runtime is too old for this release",
		remedy:   "install containerd 2 or CRI-O 1.28, or later",
	},
	{
		patterns: []string{"error backing up the kubelet env file", "error reading kubeadm flags file"},
		cause:    "/var/lib/kubelet/kubeadm-flags.env is missing or cannot be read",
		remedy:   `write it again; the line KUBELET_KUBEADM_ARGS="--v=0" is enough`,
	},
	{
		patterns: []string{"is different from docker cgroup driver"},
		cause:    "the kubelet and the runtime use different cgroup drivers",
		remedy:   "set the same driver for both",
	},
	{
		patterns: []string{"taken out: containerd ", "taken out: crio "},
		cause:    "the new container runtime does not answer",
		remedy:   "read `journalctl -u containerd -u crio` on the node, and correct what the new one names",
	},
	{
		patterns: []string{"so it was taken out"},
		cause:    "the new kubelet does not work, and the old one is back",
		remedy:   "correct the setting that the kubelet names: in /var/lib/kubelet/config.yaml and the ConfigMap kubelet-config, or in its flags",
	},
	{
		patterns: []string{"x509: certificate has expired or is not yet valid"},
		cause:    "a certificate has expired, or a clock is wrong",
		remedy:   "`kubehop certs` shows the certificates and checks the clocks, and `kubehop certs renew` renews them",
	},
	{
		patterns: []string{"kubeadm can upgrade only 1 minor version at a time"},
		cause:    "the cluster is more than one minor behind this hop",
		remedy:   "see `kubehop status` for the API server that was left behind, and upgrade to the minor in between",
	},
	{
		patterns: []string{
			"is at least one minor release higher than the kubeadm minor release",
			"is higher than the kubeadm version", "can only be used to upgrade to Kubernetes version",
		},
		cause:  "kubeadm's own version is not the hop's",
		remedy: "make the source serve a kubeadm of exactly that version",
	},
	{
		patterns: []string{"There are kubelets in this cluster that are too old"},
		cause:    "a kubelet is too old for this hop",
		remedy:   "add its node to the inventory so that it is upgraded first, or delete the Node if the machine is gone",
	},
	{
		patterns: []string{"is an unstable version"},
		cause:    "the target is a pre-release",
		remedy:   "choose a release",
	},
	{
		patterns: []string{"only supports deploying clusters with the control plane version >="},
		cause:    "kubeadm-config is two minors behind: an earlier `kubeadm upgrade apply` did not finish",
		remedy:   "run `kubehop upgrade` to the version that the API servers run",
	},
	{
		patterns: []string{"there are NotReady control-planes in the cluster"},
		cause:    "a control-plane node is down",
		remedy:   "repair it, or remove it from the cluster and from etcd",
	},
	{
		patterns: []string{"Manifest files not found"},
		cause:    "a static pod's manifest is missing",
		remedy:   "copy it back from /etc/kubernetes/tmp/kubeadm-backup-manifests-*",
	},
	{
		patterns: []string{"[ERROR ImagePull]", "failed to pull image"},
		cause:    "an image cannot be pulled",
		remedy:   "put it in the cluster's image repository, or fix the runtime's access to that",
	},
	{
		patterns: []string{"start version '"},
		cause:    "this kubeadm does not know the running CoreDNS version",
		remedy:   "set CoreDNS's image to a released tag no newer than this kubeadm's default",
	},
	{
		patterns: []string{"cannot migrate up to"},
		cause:    "the running CoreDNS is newer than this kubeadm's",
		remedy:   "choose a later patch of the minor",
	},
	{
		patterns: []string{"CoreDNS cannot migrate the following plugins"},
		cause:    "the Corefile uses plugins that kubeadm cannot check",
		remedy:   "check them against the new CoreDNS; if they are no longer needed, remove them from the Corefile",
	},
	{
		patterns: []string{"multiple DNS addon deployments found"},
		cause:    "two Deployments have the label k8s-app=kube-dns",
		remedy:   "relabel the one that is not CoreDNS",
	},
	{
		patterns: []string{"etcd cluster is not healthy"},
		cause:    "an etcd member is down, stale or has an expired certificate",
		remedy:   "repair etcd first; `kubehop plan` names the member",
	},
	{
		patterns: []string{"failed to back up etcd data"},
		cause:    "kubeadm could not copy etcd's data directory",
		remedy:   "free some space in /etc/kubernetes/tmp",
	},
	{
		patterns: []string{"rolled the state back to pre-upgrade state"},
		cause:    "the new etcd failed, and the old one is back",
		remedy:   "correct etcd's flags or image; its log says why it failed",
	},
	{
		patterns: []string{"static Pod hash for component", "did not change after"},
		cause:    "a new static pod did not appear: it crashes, the kubelet is stuck, or its manifest differs only in form",
		remedy:   "read the container's and the kubelet's logs, and check with `kubehop plan` that etcd is healthy",
	},
	{
		patterns: []string{"kubeadm has tried to recover everything into the earlier state"},
		cause:    "a component failed, and kubeadm put the old manifests back",
		remedy:   "fix the fault in the lines above",
	},
	{
		patterns: []string{"doesn't have kubeadm.alpha.kubernetes.io/cri-socket annotation"},
		cause:    "the Node has lost its CRI socket annotation",
		remedy: "run `kubectl annotate node NODE kubeadm.alpha.kubernetes.io/cri-socket=unix:///run/containerd/containerd.sock`, " +
			"with the node's real socket",
	},
	{
		patterns: []string{"could not read kubelet instance configuration"},
		cause:    "/var/lib/kubelet/instance-config.yaml cannot be read",
		remedy:   "write it again with the node's containerRuntimeEndpoint",
	},
	{
		patterns: []string{"no flags found in file"},
		cause:    "this kubeadm cannot read an empty kubeadm-flags.env",
		remedy:   "add a harmless flag such as --v=0 to /var/lib/kubelet/kubeadm-flags.env",
	},
	{
		patterns: []string{"failed to get corresponding node"},
		cause:    "the kubelet's identity has no Node",
		remedy:   "restart the kubelet so that it registers, or join the node again",
	},
	{
		patterns: []string{"could not retrieve API endpoints for node"},
		cause:    "the API server's mirror pod, or its annotation, is missing",
		remedy:   "restart the kubelet",
	},
	{
		patterns: []string{"no kind \"ClusterConfiguration\" is registered for version", "your configuration file uses an old API spec"},
		cause:    "this kubeadm cannot read the version of kubeadm-config",
		remedy:   "convert it with an older kubeadm's `kubeadm config migrate`, and upload it again",
	},
	{
		patterns: []string{"a ConfigMap called \"kubeadm-config\""},
		cause:    "kubeadm-config is missing",
		remedy:   "run `kubeadm init phase upload-config kubeadm --config FILE` on a control plane",
	},
	{
		patterns: []string{"kernel release"},
		cause:    "kubeadm does not support the node's kernel",
		remedy:   "update the kernel, or accept the finding that `kubehop plan` shows for it",
	},
	{
		patterns: []string{"EXPKEYSIG"},
		cause:    "the node's copy of the repository key has expired",
		remedy:   "run `kubehop plan`, which looks for a newer copy; without one, --fix release-unavailable takes plain binaries",
	},
	{
		patterns: []string{"Signature Packet v3 is not considered secure"},
		cause:    "this apt rejects the repository's signature format",
		remedy:   "use a mirror that signs the packages anew",
	},
	{
		patterns: []string{
			"is not signed", "GPG check FAILED", "NO_PUBKEY", "Signature verification failed", "GPG signature verification error", "Public key for",
		},
		cause:  "a package or its repository is not signed by a key that the node trusts",
		remedy: "give the fingerprint of the mirror's key in --config, or have the mirror sign its packages",
	},
	{
		patterns: []string{"rpmdb open failed", "DB_RUNRECOVERY", "cannot open Packages"},
		cause:    "the node's rpm database is damaged",
		remedy:   "run `rpm --rebuilddb` on the node",
	},
	{
		patterns: []string{"Failed to download metadata", "Cannot retrieve repository metadata", "Cannot download repomd.xml"},
		cause:    "the node cannot read the package repository",
		remedy:   "check that the node reaches the repository, through its proxy if it has one",
	},
	{
		patterns: []string{
			"Held packages were changed", "held broken packages", "Unmet dependencies",
			"Failed dependencies", "nothing provides", "conflicts with file from package",
		},
		cause:  "a package that the upgrade needs cannot be installed",
		remedy: "install the dependency that the lines above name from the node's own sources",
	},
	{
		patterns: []string{
			"the package source has no", "the binary source has no", "' was not found", "does not have a Release file", "No match for argument",
		},
		cause:  "the node's source does not offer this release",
		remedy: "add the release to the mirror, or choose one that `kubehop plan` accepts",
	},
	{
		patterns: []string{"Could not get lock"},
		cause:    "another package manager held its lock for ten minutes",
		remedy:   "wait for it to end",
	},
	{
		patterns: []string{"more than one PodDisruptionBudget"},
		cause:    "a pod under two disruption budgets can never be evicted",
		remedy:   "narrow one budget's selector",
	},
	{
		patterns: []string{"disruption budget"},
		cause:    "a disruption budget allows no eviction",
		remedy:   "scale the workload up, fix its unready pods, or relax the budget",
	},
	{
		patterns:  []string{"[ERROR CreateJob]"},
		cause:     "kubeadm's test pod did not run in time",
		remedy:    "check that a node is schedulable and can pull the pause image, and that no admission webhook refuses pods in kube-system",
		transient: true,
	},
	{
		patterns: []string{
			"connect: connection refused", "etcdserver: request timed out", "etcdserver: leader changed",
			"TLS handshake timeout", "connection reset by peer", "unexpected EOF",
		},
		cause:     "a server was not answering",
		remedy:    "check that the node reaches the API endpoint and its sources",
		transient: true,
	},
}
