package preflight

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

var (
	// These give the first minor whose scheduler refuses a version of its configuration, or a plugin that is enabled in it.
	schedulerVersionsGone = map[string]int{
		"kubescheduler.config.k8s.io/v1beta1": 23, "kubescheduler.config.k8s.io/v1beta2": 28, "kubescheduler.config.k8s.io/v1beta3": 29,
	}
	schedulerPluginsGone = map[string]int{
		"NodeLabel": 23, "ServiceAffinity": 23, "NodePreferAvoidPods": 23, "NodeResourcesLeastAllocated": 23,
		"NodeResourcesMostAllocated": 23, "RequestedToCapacityRatio": 23, "SelectorSpread": 29,
		"AzureDiskLimits": 32, "CinderLimits": 32, "EBSLimits": 32, "GCEPDLimits": 32,
	}
)

var schedulerConfig = check{
	id: "scheduler-config", severity: cluster.Blocker, title: "The scheduler's configuration file has a version or plugin that a hop removes",
	about: "kubeadm does not migrate the file of `--config`. `v1beta1` ends in 1.23, `v1beta2` in 1.28 and `v1beta3` in 1.29. " +
		"The plugin `SelectorSpread` ends in 1.29, and the clouds' volume limits, such as `EBSLimits`, in 1.32.",
	run: onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
		minors := slices.AppendSeq(slices.Collect(maps.Values(schedulerVersionsGone)), maps.Values(schedulerPluginsGone))
		if !slices.ContainsFunc(minors, in.crosses) {
			return nil
		}
		return onComponentFile(node, cluster.Scheduler, "config", func(file cluster.File) []finding { return goneFromScheduler(in, file) })
	}),
}

// onComponentFile inspects the file that a component's flag names, if the node runs it with that flag.
func onComponentFile(node *cluster.Node, component cluster.Component, flag string, inspect func(cluster.File) []finding) []finding {
	text, exists := node.Host.Manifests[component]
	if !exists {
		return nil
	}
	manifest, err := cluster.ParseManifest(text)
	if err != nil {
		return []finding{notChecked(component.Path() + ": " + err.Error())}
	}
	inside := manifest.Flag(flag)
	if inside == "" {
		return nil
	}
	for _, file := range node.Host.Survey.ComponentFiles {
		if file.Path == manifest.HostPath(inside) {
			return inspect(file)
		}
	}
	return []finding{notChecked(string(component) + "'s " + inside + " was not found on the host")}
}

func (in Input) crosses(minor int) bool {
	_, reached := in.hopReaching(minor)
	return reached
}

func goneFromScheduler(in Input, file cluster.File) (found []finding) {
	var config struct {
		APIVersion string
		Profiles   []struct {
			Plugins map[string]struct{ Enabled []struct{ Name string } }
		}
	}
	if yaml.Unmarshal([]byte(file.Text), &config) != nil { // its message might quote a key
		return []finding{notChecked(file.Path + " is not a valid KubeSchedulerConfiguration")}
	}
	add := func(gone map[string]int, name, fix string) {
		if hop, reached := in.hopReaching(gone[name]); reached && gone[name] > 0 {
			found = append(found, finding{
				Hop: hop.Kubernetes, Objects: []string{name}, Message: "The scheduler of " + hop.Kubernetes.Series() + " does not start with " + name,
				Fix: fix + " with: " + command("sudoedit", file.Path),
			})
		}
	}
	add(schedulerVersionsGone, config.APIVersion, "Move to a version that both sides of that hop read, which from 1.25 is v1,")
	for _, profile := range config.Profiles {
		for _, point := range slices.Sorted(maps.Keys(profile.Plugins)) {
			for _, plugin := range profile.Plugins[point].Enabled {
				add(schedulerPluginsGone, plugin.Name, "Take the plugin out")
			}
		}
	}
	return found
}

var apiServerFile = check{
	id: "api-server-file", severity: cluster.Blocker, title: "A file of the API server has a version that a hop removes",
	about: "From 1.24 the audit policy must be `audit.k8s.io/v1`. From 1.36 a webhook plugin's settings in the admission " +
		"configuration must be `apiserver.config.k8s.io/v1`; a further file that a plugin's `path` names is not read.",
	run: onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) (found []finding) {
		inspect := func(minor int, flag, remedy string, gone ...string) {
			if hop, reached := in.hopReaching(minor); reached {
				found = append(found, onComponentFile(node, cluster.APIServer, flag, func(file cluster.File) []finding {
					return goneFromAPIServer(hop.Kubernetes, file, remedy, gone)
				})...)
			}
		}
		inspect(24, "audit-policy-file", "apiVersion: audit.k8s.io/v1", "audit.k8s.io/v1alpha1", "audit.k8s.io/v1beta1")
		inspect(36, "admission-control-config-file", "apiVersion: apiserver.config.k8s.io/v1 and kind: WebhookAdmissionConfiguration",
			"apiserver.config.k8s.io/v1alpha1")
		return found
	}),
}

func goneFromAPIServer(hop cluster.Version, file cluster.File, remedy string, gone []string) []finding {
	var config struct {
		APIVersion string
		Plugins    []struct{ Configuration struct{ APIVersion string } }
	}
	if yaml.Unmarshal([]byte(file.Text), &config) != nil {
		return []finding{notChecked(file.Path + " is not valid YAML")}
	}
	versions := []string{config.APIVersion}
	for _, plugin := range config.Plugins {
		versions = append(versions, plugin.Configuration.APIVersion)
	}
	i := slices.IndexFunc(versions, func(version string) bool { return slices.Contains(gone, version) })
	if i < 0 {
		return nil
	}
	return []finding{{
		Hop: hop, Objects: []string{file.Path}, Message: "The API server of " + hop.Series() + " does not start with " + versions[i],
		Fix: "Write " + remedy + " in its place with: " + command("sudoedit", file.Path),
	}}
}

var kmsV1 = check{
	id: "kms-v1", severity: cluster.Blocker, title: "Secrets are encrypted through KMS v1, which 1.29 turns off",
	about: "From 1.29 the API server does not start with a `kms` provider whose `apiVersion` is `v1` or unset, unless it has the " +
		"feature gate `KMSv1=true`.",
	run: onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		hop, reached := in.hopReaching(29)
		path, configured := cluster.EncryptionConfigPath(node.Host.Manifests[cluster.APIServer])
		if !reached || !configured {
			return nil
		}
		used, known := usesKMSV1(survey.EncryptionConfig)
		if !known {
			return []finding{notChecked("the API server's EncryptionConfiguration cannot be read")}
		}
		config, err := kubeadmconfig.Parse(in.Facts.Config.Text)
		if err != nil {
			return []finding{notChecked(err.Error())}
		}
		running, _ := cluster.ParseManifest(node.Host.Manifests[cluster.APIServer]) // it has been parsed for the path
		flags := slices.Concat(kubeadmconfig.ParseFlags(running.Args()), config.Section(cluster.APIServer).ExtraArgs)
		if !used || gateIn(flags, "KMSv1") == "true" {
			return nil
		}
		return []finding{{
			Hop: hop.Kubernetes, Objects: []string{path}, Message: "The API server of 1.29 does not start with a KMS v1 provider",
			Fix: "Move to KMS v2 and write every Secret again. Or, at 1.28, add KMSv1=true to the API server's feature-gates with: " +
				kubeadmConfigPlace(in).editHint(),
		}}
	}),
}

func usesKMSV1(encryptionConfig string) (used, known bool) {
	var config struct {
		Resources []struct {
			Providers []struct{ KMS *struct{ APIVersion string } }
		}
	}
	if yaml.Unmarshal([]byte(encryptionConfig), &config) != nil || len(config.Resources) == 0 {
		return false, false
	}
	for _, resource := range config.Resources {
		for _, provider := range resource.Providers {
			used = used || provider.KMS != nil && provider.KMS.APIVersion != "v2"
		}
	}
	return used, true
}

var proxyMode = check{
	id: "kube-proxy-mode", severity: cluster.Blocker, title: "kube-proxy runs in a mode that is removed or deprecated",
	severities: blockerOrWarning,
	about: "The mode `userspace` is gone in 1.26. `ipvs` is deprecated from 1.35, which is a warning: it still works, and upstream " +
		"plans to turn it off in 1.40.",
	run: func(in Input) []finding {
		removal, removed := in.hopReaching(26)
		deprecation, deprecated := in.firstFrom(35)
		if in.Facts.KubeProxy == nil || !removed && !deprecated {
			return nil
		}
		if unread := unreadParts(in, cluster.PartKubeProxyConfig); len(unread) > 0 {
			return unread
		}
		var config struct{ Mode string }
		if err := yaml.Unmarshal([]byte(in.Facts.Survey.KubeProxyConfig), &config); err != nil {
			return []finding{notChecked(fmt.Sprint(cluster.PartKubeProxyConfig, ": ", err))}
		}
		edit := command("kubectl", "-n", "kube-system", "edit", "configmap", "kube-proxy")
		switch {
		case config.Mode == "userspace" && removed:
			return []finding{{Hop: removal.Kubernetes, Message: "kube-proxy 1.26 has no userspace mode", Fix: "Set mode: iptables with: " + edit}}
		case config.Mode == "ipvs" && deprecated:
			return []finding{{
				Severity: cluster.Warning, Hop: deprecation, Message: "kube-proxy's ipvs mode is deprecated from 1.35",
				Fix: "When you can, set mode: nftables, or iptables on a kernel before 5.13, with: " + edit,
			}}
		}
		return nil
	},
}
