package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// successor says what to use in place of a removed API.
func successor(api cluster.RemovedAPI) string {
	switch {
	case api.Kind == "PodSecurityPolicy":
		return "it has no successor: use Pod Security Admission"
	case api.Replacement == "":
		return "see the release notes for its successor"
	case api.Since > api.RemovedIn:
		return fmt.Sprintf("use the next beta version, and %s from 1.%d", api.Replacement, api.Since)
	}
	return fmt.Sprintf("use %s, served from 1.%d", api.Replacement, api.Since)
}

var removedAPICalled = check{
	id: "api-called", severity: cluster.Blocker, title: "Something calls an API that a hop removes",
	about: "Each API server counts such calls since its own start, so just after a hop this check finds nothing. " +
		"It cannot name the caller; the audit log can. APIs that Kubernetes' own controllers call at the running version, " +
		"such as PodSecurityPolicy, are left out.",
	run: func(in Input) []finding {
		if !slices.ContainsFunc(in.Route, cluster.Hop.TouchesNodes) {
			return nil
		}
		// One API server that did not answer must not hide what the others saw.
		found := unreadParts(in, cluster.PartAPICalls)
		if in.Facts.Survey == nil {
			return found
		}
		down := slices.DeleteFunc(in.Facts.ControlPlanes(), func(node *cluster.Node) bool { return node.Pods[cluster.APIServer].Ready })
		for i := range found {
			found[i] = in.warnIfMidHop(found[i], down...)
		}
		known := cluster.RemovedAPIs()
		running, _ := in.Facts.APIServers()
		for _, call := range in.Facts.Survey.APICalls {
			var api cluster.RemovedAPI
			if i := slices.IndexFunc(known, func(a cluster.RemovedAPI) bool {
				return a.GroupVersion == call.GroupVersion && a.Resource() == call.Resource
			}); i >= 0 {
				api = known[i]
			}
			hop, removed := in.hopReaching(call.RemovedIn)
			if !removed || running.Minor() <= api.BuiltInUntil { // for an alpha version, the caller may also be our own survey
				continue
			}
			name := call.GroupVersion + "/" + call.Resource
			found = append(found, finding{
				Hop: hop.Kubernetes, Objects: []string{name},
				Message: fmt.Sprintf("Something calls APIs that %s removes, and will fail from then on", hop.Kubernetes.Series()),
				Detail:  name + ": " + successor(api),
				Fix: "Upgrade the caller before that hop. An audit log names it: look for the annotation k8s.io/removed-release.\n" +
					"An API server remembers a call until it restarts, so once the caller is gone, pass --ignore api-called:" + name,
			})
		}
		return found
	},
}

// onRemovedUses completes, through describe, a finding for each use of an API that the route removes.
func onRemovedUses(in Input, part cluster.SurveyPart, uses func(*cluster.Survey) []cluster.APIUse, describe func(cluster.APIUse, finding) finding) []finding {
	found := unreadParts(in, part)
	if in.Facts.Survey == nil {
		return found
	}
	known := cluster.RemovedAPIs()
	for _, use := range uses(in.Facts.Survey) {
		i := slices.IndexFunc(known, func(a cluster.RemovedAPI) bool { return a.GroupVersion == use.GroupVersion && a.Kind == use.Kind })
		if i < 0 {
			continue
		}
		if hop, removed := in.hopReaching(known[i].RemovedIn); removed {
			name := strings.ToLower(use.Kind) + "/" + strings.TrimPrefix(use.Namespace+"/"+use.Name, "/")
			found = append(found, describe(use, finding{
				Hop: hop.Kubernetes, Objects: []string{name},
				Detail: fmt.Sprintf("%s is %s (%s); %s", name, use.GroupVersion, use.By, successor(known[i])),
			}))
		}
	}
	return found
}

// builtInWriter reports whether a field manager is a part of Kubernetes, which the upgrade itself brings up to date.
func builtInWriter(use cluster.APIUse) bool {
	return strings.HasPrefix(use.By, "api-priority-and-fairness-") ||
		slices.Contains([]string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubeadm"}, use.By)
}

var removedAPIWritten = check{
	id: "api-written", severity: cluster.Warning, title: "An object was written through an API that a hop removes",
	about: "Its managed fields or its last-applied annotation name the old version. The object survives the hop, " +
		"but the manifest or program that wrote it stops working. The trace may be years old. " +
		"Events are not read, nor PodSecurityPolicies from 1.21 on, as reading those is itself a deprecated call.",
	run: func(in Input) []finding {
		writes := func(s *cluster.Survey) []cluster.APIUse {
			return cluster.Filter(s.APIWrites, func(use cluster.APIUse) bool { return !builtInWriter(use) && use.By != cluster.Stored })
		}
		return onRemovedUses(in, cluster.PartAPIWrites, writes, func(_ cluster.APIUse, f finding) finding {
			f.Message = fmt.Sprintf("These objects were written through APIs that %s removes; whatever wrote them will fail", f.Hop.Series())
			f.Fix = "Change apiVersion in their manifests and apply them again, or upgrade the program that writes them."
			return f
		})
	},
}

var removedAPIStored = check{
	id: "api-stored", severity: cluster.Blocker, title: "Objects are stored in an alpha version that a hop removes",
	about: "The new API server cannot read them, nor delete them, and cannot list a newer kind of the same name while they are there. " +
		"Only a version that is turned on can be asked, so delete its objects before you turn it off.",
	run: func(in Input) []finding {
		unreadable := func(api cluster.RemovedAPI) bool {
			_, removed := in.hopReaching(api.RemovedIn)
			return removed && api.UnreadableAfterwards()
		}
		if !slices.ContainsFunc(cluster.RemovedAPIs(), unreadable) {
			return nil
		}
		stored := func(s *cluster.Survey) []cluster.APIUse {
			return cluster.Filter(s.APIWrites, func(use cluster.APIUse) bool { return use.By == cluster.Stored })
		}
		return onRemovedUses(in, cluster.PartAPIWrites, stored, func(use cluster.APIUse, f finding) finding {
			group, _, _ := strings.Cut(use.GroupVersion, "/")
			resource := cluster.RemovedAPI{Kind: use.Kind}.Resource() + "." + group
			f.Message = fmt.Sprintf("These objects are stored as %s, which %s cannot read", use.GroupVersion, f.Hop.Series())
			f.Detail = ""
			f.Fix = fmt.Sprintf("Stop whatever makes them, and before %s save and delete them. Create them again in a version that %[1]s serves.\n%s",
				f.Hop.Series(), command("kubectl", "get", resource, "--all-namespaces", "-o", "yaml"))
			return f
		})
	},
}

const helmAPIRepair = "Once the hop's control planes are new, rewrites Helm's record of the release to the API that takes over, " +
	"and drops the objects that have none. No live object changes."

var removedAPIInHelm = check{
	id: cluster.FindingHelmAPI, severity: cluster.Warning, title: "A Helm release holds an API that a hop removes",
	loses:  "Helm forgets the objects whose API has no successor.",
	about:  "After the hop, Helm can neither upgrade nor uninstall the release. Deployed releases of Helm 3 and later that are stored in Secrets are read.",
	repair: helmAPIRepair,
	run: func(in Input) []finding {
		objects := func(s *cluster.Survey) []cluster.APIUse { return s.HelmObjects }
		return onRemovedUses(in, cluster.PartHelm, objects, func(use cluster.APIUse, f finding) finding {
			namespace, release, _ := strings.Cut(use.By, "/")
			f.Objects = []string{use.By}
			f.Message = fmt.Sprintf("These Helm releases hold APIs that %s removes; after that Helm cannot upgrade them", f.Hop.Series())
			f.Fix = command("helm", "mapkubeapis", "--namespace", namespace, release) + "  # a Helm plugin; better, upgrade the chart before that hop"
			f.Repair = helmAPIRepair
			return f
		})
	},
}
