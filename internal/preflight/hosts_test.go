package preflight

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// scenario is a fault on one path: the check is silent before it is caused, and fires afterwards.
type scenario struct {
	id       string
	severity cluster.Severity
	path     string // the versions, such as "1.33.4 1.34.3"
	cause    func(in Input)
	says     []string
}

func onPath(path string) Input {
	versions := strings.Fields(path)
	return healthy(versions[0], versions[1:]...)
}

func runScenarios(t *testing.T, scenarios ...scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.id, func(t *testing.T) {
			in := onPath(s.path)
			silent(t, in, s.id)
			s.cause(in)
			fires(t, in, s.id, s.severity, s.says...)
		})
	}
}

func TestHostFindings(t *testing.T) {
	const path = "1.32.3 1.33.4 1.34.3"
	host := func(in Input) *cluster.Host { return nodeNamed(in, "w1").Host }
	runScenarios(t,
		scenario{"kubeadm-missing", cluster.Blocker, path, func(in Input) { host(in).Kubeadm = cluster.Binary{} }, []string{"kubeadm=1.32.3-*"}},
		scenario{"kubelet-outside-package", cluster.Blocker, path, func(in Input) {
			host(in).Survey.KubeletProgram = "/opt/kubelet"
		}, []string{"/opt/kubelet"}},
		scenario{"kubelet-outside-package", cluster.Blocker, path, func(in Input) {
			host(in).Install = cluster.Install{Method: cluster.Binaries, Packages: []string{"kubelet"}}
		}, nil},
		scenario{"program-missing", cluster.Blocker, path, func(in Input) {
			host(in).Survey.Missing = []string{"tar", "curl", "crictl"}
		}, []string{"Install tar where"}},
		scenario{"program-missing", cluster.Blocker, "1.24.3 1.25.3", func(in Input) { surveyOf(in, "cp1").Missing = []string{"crictl"} }, []string{"crictl"}},
		scenario{"disk-space", cluster.Blocker, path, func(in Input) { // room for one copy of etcd, but not for two
			surveyOf(in, "cp2").Disks[cluster.DiskEtcdCopy] = cluster.Disk{Mount: "/etc", Free: 400 << 20}
		}, []string{"cp2", "v1.34.3", "/etc has 400 MiB free and needs about 600 MiB"}},
		scenario{"clock-offset", cluster.Warning, path, func(in Input) { host(in).Survey.ClockOffset = -90 * time.Second }, []string{"w1 is 1m30s behind"}},
		scenario{"swap-on", cluster.Blocker, path, func(in Input) {
			host(in).Survey.SwapBytes, surveyOf(in, "w2").SwapBytes = 1<<30, 1<<30
			host(in).KubeletArgs = append(host(in).KubeletArgs, "--fail-swap-on=false")
		}, []string{"w2", "swapoff"}},
		scenario{idKernelTooOld, cluster.Blocker, path, func(in Input) { host(in).Survey.Kernel = "4.18.0-553.el8.x86_64" }, []string{"v1.33.4", "4.18.0"}},
		scenario{idKernelTooOld, cluster.Warning, "1.33.4 1.34.3", func(in Input) { host(in).Survey.Kernel = "4.15.0" }, nil},
		scenario{idKernelConfig, cluster.Warning, path, func(in Input) { host(in).Survey.KernelConfig = false }, nil},
	)
}

func TestSupplyFindings(t *testing.T) {
	const path = "1.32.3 1.33.4 1.34.3"
	last := cluster.VersionOf("1.34.3")
	key := func(days int) func(Input) {
		return func(in Input) {
			surveyOf(in, "w1").RepositoryKey = cluster.RepositoryKey{Path: "/k.gpg", Expires: in.Facts.Time.AddDate(0, 0, days)}
		}
	}
	image := func(image cluster.Image) func(Input) {
		return func(in Input) { surveyOf(in, "cp1").Images = []cluster.Image{{Name: "r.example/pause:3.10"}, image} }
	}
	runScenarios(t,
		scenario{"package-source-missing", cluster.Blocker, path, func(in Input) {
			nodeNamed(in, "w1").Host.Install.SourceFile = ""
		}, []string{"stable:/v1.32/deb"}},
		scenario{"release-unavailable", cluster.Blocker, path, func(in Input) {
			surveyOf(in, "w2").Offers.Versions = surveyOf(in, "w2").Offers.Versions[:1]
		}, []string{"w2", "does not offer v1.34.3"}},
		scenario{"release-unavailable", cluster.Blocker, "1.33.4 1.34.3", func(in Input) {
			surveyOf(in, "w2").Offers = cluster.Offers{Faults: map[int]string{34: "EXPKEYSIG"}}
		}, []string{"EXPKEYSIG"}},
		scenario{"repository-key", cluster.Warning, path, key(-1), []string{"expired on 2026-05-31", "no newer copy"}},
		scenario{"repository-key", cluster.Warning, path, key(4), []string{"expires on 2026-06-05"}},
		scenario{"legacy-repository", cluster.Warning, path, func(in Input) {
			surveyOf(in, "w1").LegacySources = []string{"/etc/apt/old.list"}
		}, []string{"/etc/apt/old.list"}},
		scenario{
			idImageUnavailable, cluster.Blocker, path,
			image(cluster.Image{Name: "r.example/kube-proxy:v1.34.3", Hop: last, Missing: true}), []string{"kube-proxy:v1.34.3"},
		},
		scenario{idImageUnavailable, cluster.Warning, path, image(cluster.Image{Name: "r.example/etcd:3.6.5-0", Hop: last, Missing: true, Guessed: true}), nil},
	)
}

func TestImageRepositoryFollowsTheMirror(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	silent(t, in, "image-repository")
	in.Options.Mirrors.Images = "r.example/k8s"
	fires(t, in, "image-repository", cluster.Blocker, "r.example/k8s")
	repaired(t, in, "image-repository")
	holds(t, in.Facts.Config.Text, "imageRepository: r.example/k8s\n")
	silent(t, in, "image-drift")
}

func TestTheFrozenRegistryIsLeftOnlyWhenKubeadmKnowsTheNewOne(t *testing.T) {
	silent(t, onPath("1.24.3 1.25.3 1.26.15"), "image-repository") // kubeadm 1.25 does it
	silent(t, onPath("1.23.5 1.24.3"), "image-repository")         // it would look for CoreDNS in the wrong place
	fires(t, onPath("1.24.3 1.24.17"), "image-repository", cluster.Blocker)
	in := onPath("1.26.3 1.27.16")
	in.Facts.Config.ImageRepository = "k8s.gcr.io"
	fires(t, in, "image-repository", cluster.Blocker, "frozen", "imageRepository: registry.k8s.io")
}

func TestCertificateFindings(t *testing.T) {
	const path = "1.33.4 1.34.3"
	set := func(path string, role cluster.CertificateRole, days int) func(Input) {
		return func(in Input) { setCertificate(in, "cp2", path, role, days) }
	}
	runScenarios(t,
		scenario{
			"certificate-expiry", cluster.Blocker, path, set("/pki/apiserver.crt", cluster.CertificateControlPlane, 1),
			[]string{"cp2", "2026-06-02", "renew the"},
		},
		scenario{"certificate-expiry", cluster.Warning, path, set("/pki/apiserver.crt", cluster.CertificateControlPlane, 20), nil},
		scenario{"certificate-expiry", cluster.Blocker, path, set("/kubelet-client-current.pem", cluster.CertificateKubelet, -3), []string{"expired on"}},
		scenario{"certificate-not-renewed", cluster.Warning, path, set("/pki/ca.crt", cluster.CertificateAuthority, 100), []string{"Rotate the CA"}},
		scenario{"certificate-not-renewed", cluster.Warning, path, set("/etc/kubernetes/kubelet.conf", cluster.CertificateKubelet, 100), nil},
		scenario{"certificate-not-renewed", cluster.Warning, path, func(in Input) {
			set("/pki/apiserver.crt", cluster.CertificateControlPlane, 100)(in)
			for _, node := range in.Facts.ControlPlanes() {
				node.Host.Survey.ExternalCA = true
			}
		}, []string{"Have the CA issue"}},
		scenario{"certificate-expiry", cluster.Blocker, path, set("/etc/ssl/etcd/node.pem", cluster.CertificateExternalEtcd, 1), []string{"renew the"}},
		scenario{
			"kubeconfig-copy", cluster.Warning, path, set("/home/a b/.kube/config", cluster.CertificateCopy, -10),
			[]string{"admin.conf '/home/a b/.kube/config'"},
		},
	)
	in := onPath(path)
	set("/kubelet-client-current.pem", cluster.CertificateKubelet, 1)(in) // short-lived, and rotated
	set("/pki/apiserver.crt", cluster.CertificateControlPlane, 100)(in)
	silent(t, in, "certificate-expiry")
	silent(t, in, "certificate-not-renewed")
}

func TestEtcdCertificatesAreRenewedOnlyWithEtcd(t *testing.T) {
	for path, renewed := range map[string]bool{"1.29.15 1.30.14": false, "1.32.13 1.33.4": false, "1.32.13 1.33.4 1.34.3": true} {
		in := onPath(path)
		nodeNamed(in, "cp1").Pods[cluster.EtcdPod] = cluster.StaticPod{Image: "registry.k8s.io/etcd:3.5.24-0", Ready: true}
		setCertificate(in, "cp1", "/pki/etcd/peer.crt", cluster.CertificateEtcd, 60)
		if renewed {
			silent(t, in, "certificate-not-renewed")
			continue
		}
		fires(t, in, "certificate-not-renewed", cluster.Warning, "peer.crt expires on 2026-07-31")
		setCertificate(in, "cp1", "/pki/apiserver.crt", cluster.CertificateControlPlane, 1)
		if repairs := repaired(t, in, "certificate-not-renewed", "certificate-expiry"); len(repairs) != 1 || len(repairs[0].Findings) != 2 {
			t.Errorf("want one renewal for both findings, got %+v", repairs)
		}
	}
}

func TestAcceptedFindingsLetKubeadmPass(t *testing.T) {
	in := onPath("1.31.4 1.32.3 1.33.4")
	surveyOf(in, "w1").Kernel = "4.18.0"
	if got := KubeadmIgnores(Run(in), in.Route[1]); len(got) > 0 {
		t.Errorf("nothing was accepted, got %v", got)
	}
	in.Options.Ignore = []string{idKernelTooOld + ":w1"}
	if got := KubeadmIgnores(Run(in), in.Route[0]); len(got) > 0 {
		t.Errorf("1.32 does not check the kernel, got %v", got)
	}
	if got := KubeadmIgnores(Run(in), in.Route[1]); !slices.Equal(got, []string{"SystemVerification"}) {
		t.Errorf("got %v", got)
	}
}

func TestADistributionsOwnStepChecksNoHost(t *testing.T) {
	in := onPath("1.33.4 1.33.4")
	nodeNamed(in, "w1").Host.Kubeadm = cluster.Binary{}
	silent(t, in, "kubeadm-missing")
}

func TestRebootFindingsCountOnlyWithReboot(t *testing.T) {
	for says, survey := range map[string]func(*cluster.HostSurvey){
		"systemctl enable kubelet": func(s *cluster.HostSurvey) { s.KubeletDisabled = true },
		"/etc/fstab":               func(s *cluster.HostSurvey) { s.SwapAtBoot = true },
		"that it runs on":          func(s *cluster.HostSurvey) { s.IsBastion = true },
	} {
		in := onPath("1.33.4 1.34.3")
		survey(surveyOf(in, "cp1"))
		silent(t, in, "reboot-unsafe")
		in.Options.Reboot = true
		fires(t, in, "reboot-unsafe", cluster.Blocker, "cp1", says)
	}
}

func TestDiskSpaceCountsWhatIsStagedAheadOrAlready(t *testing.T) {
	in := onPath("1.32.3 1.33.4 1.34.3")
	disks := surveyOf(in, "w1").Disks
	disks[cluster.DiskStaging] = cluster.Disk{Mount: "/var/lib/kubehop", Free: 700 << 20}
	if f := fires(t, in, "disk-space", cluster.Blocker, "needs about 800 MiB"); strings.Contains(f.Fix+f.Detail, "/etc/kubernetes/tmp") {
		t.Errorf("a worker has no copies of etcd: %+v", f)
	}
	nodeNamed(in, "w1").Host.Jobs = []cluster.Job{{Version: in.Route[0].Kubernetes, Kind: cluster.StepStage, State: cluster.JobSucceeded}}
	silent(t, in, "disk-space")
	disks[cluster.DiskImages] = cluster.Disk{Mount: "/images", Size: 10 << 30, Free: 1600 << 20}
	fires(t, in, "disk-space", cluster.Warning, "may evict pods")
	in.Options.Bundle, disks[cluster.DiskImages] = "night.zip", cluster.Disk{Mount: "/images", Free: 10 << 30}
	fires(t, in, "disk-space", cluster.Blocker, "needs about 950 MiB")
}

func TestWorkersThatAreLeftOutBlockNothing(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	deploy(in, "db", "w1")
	protect(in, "db", 1)
	surveyOf(in, "w1").SwapBytes = 1 << 30
	fires(t, in, "drain-budget", cluster.Blocker)
	fires(t, in, "swap-on", cluster.Blocker)
	in.Options.ControlPlaneOnly = true
	silent(t, in, "drain-budget")
	silent(t, in, "swap-on")
}
