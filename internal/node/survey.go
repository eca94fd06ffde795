package node

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

//go:embed survey.sh
var surveyScript string

// Survey gathers what the checks need for a route. The machine and its sources are asked at the same time.
func (h *Hosts) Survey(ctx context.Context, host *cluster.Host, facts *cluster.Facts, route []cluster.Hop, options cluster.Options) (*cluster.HostSurvey, error) {
	// The checks report a configuration that cannot be read. Here it only costs the paths that it would name.
	config, _ := kubeadmconfig.Parse(facts.Config.Text)
	runtime := runtimeOf(host, facts)
	route = slices.DeleteFunc(slices.Clone(route), func(hop cluster.Hop) bool { return !hop.TouchesNodes() })

	var supplied supply
	var images []cluster.Image
	var supplyErr error
	var asking sync.WaitGroup
	if len(route) > 0 && host.NodeName != "" {
		needed := neededImages(host, facts, config, route, options.Mirrors)
		if options.Bundle != "" {
			supplied, images, supplyErr = surveyBundle(host, route, options, needed)
		} else {
			asking.Go(func() { images = h.askForImages(ctx, host.Name, runtime, needed) })
			asking.Go(func() { supplied, supplyErr = h.askForReleases(ctx, host, route, options.Mirrors) })
		}
	}
	var copies records
	var copiesErr error
	asking.Go(func() { copies, copiesErr = h.askForCopies(ctx, host.Name) })
	pki := cmp.Or(config.CertificatesDir, "/etc/kubernetes/pki")
	sent := time.Now()
	found, err := h.strictProbe(ctx, host.Name, surveyHeader(host, pki, runtime)+surveyScript)
	answered := time.Now()
	asking.Wait()
	if err != nil {
		return nil, err
	}
	maps.Copy(found, copies)
	survey := readSurvey(found, host, pki)
	if copiesErr != nil {
		survey.CopiesFault = cluster.Printable(copiesErr.Error())
	}
	survey.ClockOffset = clockOffset(found.word("clock"), sent, answered)
	survey.Images, survey.Offers, survey.Binaries = images, supplied.offers, supplied.binaries
	survey.Source, survey.RepositoryKey, survey.BundledEtcd = supplied.source, supplied.key, supplied.etcd
	if supplyErr != nil {
		survey.OffersFault = cluster.Printable(supplyErr.Error())
	}
	return survey, nil
}

func runtimeOf(host *cluster.Host, facts *cluster.Facts) string {
	for _, node := range facts.Nodes {
		if name, _, known := strings.Cut(node.Runtime, "://"); known && node.Name == host.NodeName {
			return name
		}
	}
	return "containerd"
}

func surveyHeader(host *cluster.Host, pki, runtime string) (header string) {
	var etcdData string
	if etcd, err := cluster.ParseManifest(host.Manifests[cluster.EtcdPod]); err == nil {
		etcdData = cmp.Or(kubeadmconfig.EtcdDataDir(&etcd.Pod), "/var/lib/etcd")
	}
	encryption, _ := cluster.EncryptionConfigPath(host.Manifests[cluster.APIServer])
	for _, variable := range [][2]string{
		{"pki", pki}, {"etcd_data", etcdData}, {"kubelet_config", kubeletConfigPath(host)}, {"kubelet", host.Kubelet.Path},
		{"patches", host.PatchesDir}, {"runtime", runtime}, {"encryption", encryption},
	} {
		header += variable[0] + "=" + shellescape.Quote(variable[1]) + "\n"
	}
	return header
}

func kubeletConfigPath(host *cluster.Host) string {
	return cmp.Or(cluster.Flag(host.KubeletArgs, "config"), cluster.KubeletConfigFile)
}

func readSurvey(found records, host *cluster.Host, pki string) *cluster.HostSurvey {
	survey := &cluster.HostSurvey{
		OS:               strings.Trim(found.word("os"), `"'`),
		Kernel:           found.word("kernel"),
		KernelConfig:     found.has("kernel-config"),
		Cgroup:           map[string]int{"tmpfs": 1, "cgroup2fs": 2}[found.word("cgroup")],
		SwapBytes:        kibibytes(found.text("swap")),
		SwapAtBoot:       found.word("swap-at-boot") != "",
		KubeletDisabled:  slices.Contains([]string{"disabled", "masked", "enabled-runtime"}, found.word("kubelet-enabled")),
		IsBastion:        isThisBoot(found.text("boot")),
		Missing:          strings.Fields(found.text("missing")),
		Disks:            readDisks(found.under("disk/")),
		EtcdBytes:        kibibytes(found.text("etcd-size")),
		KubeletProgram:   found.word("kubelet-program"),
		KubeletFlagFiles: readFiles(found.under("flags/")),
		OtherManifests:   readFiles(found.under("manifest/")),
		Patches:          readFiles(found.under("patch/")),
		EncryptionConfig: found.text("encryption-config"),
		ExternalCA:       host.ControlPlane() && len(found.under("keyless/")) > 0,
		LegacySources:    strings.Fields(found.text("legacy-sources")),
	}
	survey.Certificates, survey.UnreadCertificates = readCertificates(found.under("certificate/"), pki)
	if found.has("kubelet-config") {
		survey.KubeletConfig = cluster.File{Path: kubeletConfigPath(host), Text: found.text("kubelet-config")}
	}
	if found.has("instance-config") {
		survey.InstanceConfig = cluster.File{Path: cluster.InstanceConfigFile, Text: found.text("instance-config")}
	}
	return survey
}

// isThisBoot needs both IDs: cloned machines share the first, and containers the second.
func isThisBoot(ids string) bool {
	machine, _ := os.ReadFile("/etc/machine-id") // without them this is no node
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return len(boot) > 0 && ids == string(machine)+string(boot)
}

func readFiles(found records) (files []cluster.File) {
	for _, path := range slices.Sorted(maps.Keys(found)) {
		files = append(files, cluster.File{Path: path, Text: found.text(path)})
	}
	return files
}

// readDisks reads lines of `df -Pk`: device, size, used, available, percentage and mount point.
func readDisks(found records) map[cluster.DiskUse]cluster.Disk {
	disks := map[cluster.DiskUse]cluster.Disk{}
	for name, use := range map[string]cluster.DiskUse{
		"staging": cluster.DiskStaging, "programs": cluster.DiskPrograms, "images": cluster.DiskImages, "etcd-copy": cluster.DiskEtcdCopy,
	} {
		if fields := strings.Fields(found.text(name)); len(fields) >= 6 {
			disks[use] = cluster.Disk{Mount: strings.Join(fields[5:], " "), Size: kibibytes(fields[1]), Free: kibibytes(fields[3])}
		}
	}
	return disks
}

// kibibytes returns in bytes the number with which the text begins, or 0.
func kibibytes(text string) int64 {
	number, _ := strconv.ParseInt(strings.Fields(text + " 0")[0], 10, 64)
	return number << 10
}

// clockOffset returns how far the node's clock, read in whole seconds, lies outside the round trip.
func clockOffset(seconds string, sent, answered time.Time) time.Duration {
	unix, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return 0
	}
	read := time.Unix(unix, 0)
	return max(0, read.Sub(answered)) + min(0, read.Add(time.Second).Sub(sent))
}
