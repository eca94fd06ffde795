package preflight

import (
	"path"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// firstInstall returns the first hop that installs packages on the node.
func firstInstall(in Input, node *cluster.Node) (cluster.Hop, bool) {
	for _, hop := range in.Route {
		if in.work.At(hop, node).Kubelet && !node.Host.TakesBinaries(hop.Kubernetes, in.Options) {
			return hop, true
		}
	}
	return cluster.Hop{}, false
}

// onInstalling is onHosts for the nodes that install packages on the route.
func onInstalling(inspect func(in Input, node *cluster.Node, first cluster.Hop) []finding) func(Input) []finding {
	return onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
		first, installs := firstInstall(in, node)
		if !installs {
			return nil
		}
		return inspect(in, node, first)
	})
}

var packageDatabaseReadOnly = check{
	id: "package-database-read-only", severity: cluster.Blocker, title: "A node's rpm database is read-only",
	about: "The node could download its packages, but not install them. That is so on systems that are updated as a whole, such as " +
		"MicroOS, and after a disk error.",
	run: onInstalling(func(_ Input, node *cluster.Node, _ cluster.Hop) []finding {
		database := node.Host.Survey.ReadOnlyDatabase
		if database == "" {
			return nil
		}
		return []finding{{
			Objects: []string{database}, Message: "The rpm database is read-only, so no package can be installed",
			Fix: "Make it writable; see: " + command("findmnt", "-T", database) +
				"\nIf the system is read-only by design, upgrade this node with the system's own tools.",
		}}
	}),
}

var packageFileEdited = check{
	id: "package-file-edited", severity: cluster.Blocker, title: "A file of the kubeadm or kubelet package has been edited",
	loses: cluster.LosesNothing,
	about: "`dpkg --verify` or `rpm -V` finds a changed file that is not marked as configuration, such as `10-kubeadm.conf` or " +
		"`kubelet.service` under `/usr/lib`. The new packages would overwrite it, and the kubelet would start without the edits.",
	repair: "Copies the file to the same name under `/etc/systemd/system`, where systemd reads it in place of the package's. " +
		"A deleted drop-in gets an empty one there.",
	run: onInstalling(func(in Input, node *cluster.Node, first cluster.Hop) (found []finding) {
		survey := node.Host.Survey
		if survey.VerifyFault != "" {
			found = append(found, notChecked("the packages' files could not be verified: "+survey.VerifyFault))
		}
		for _, file := range survey.EditedFiles {
			f := finding{
				Hop: first.Kubernetes, Objects: []string{file.Path}, Message: "A package's file has been edited, and the upgrade would overwrite it",
				Fix: "Move the edits to a file that no package owns. For the kubelet's unit, that is: " + command("systemctl", "edit", "kubelet"),
			}
			if file.Deleted {
				f.Message = "A file of the kubelet's unit has been deleted, and the packages would bring it back"
				f.Fix = "If the kubelet must do without it, create " + file.Override + ", which takes its place."
			}
			f.changes = overrideUnitFile(in, node, file, first)
			found = append(found, f)
		}
		return found
	}),
}

// overrideUnitFile returns the change that keeps the kubelet's unit as it is, if there is one. A drop-in with only the
// edits would not: it comes at another place in the order, and cannot take back every line.
func overrideUnitFile(in Input, node *cluster.Node, edited cluster.EditedFile, hop cluster.Hop) []change {
	files := node.Host.Survey.KubeletFlagFiles
	inUse := slices.IndexFunc(files, func(file cluster.File) bool {
		return strings.TrimPrefix(file.Path, "/usr") == strings.TrimPrefix(edited.Path, "/usr")
	})
	var text, summary string
	switch {
	case edited.Deleted && path.Ext(edited.Override) == ".conf":
		text, summary = "# Hides "+edited.Path+", which had been deleted.\n", "hide "+edited.Path+" with an empty "+edited.Override
	case edited.Override != "" && !edited.Deleted && inUse >= 0:
		text, summary = withoutRemovedSettings(in, filePlace(node, files[inUse]), hop), "copy "+edited.Path+" to "+edited.Override
	default:
		return nil
	}
	return []change{{
		place: filePlace(node, cluster.File{Path: edited.Override}), summary: summary,
		apply: func(string) (string, error) { return text, nil },
	}}
}

// withoutRemovedSettings returns a file's text as the hop's other repairs leave it, so that its copy does not undo them.
func withoutRemovedSettings(in Input, file place, hop cluster.Hop) string {
	text := file.text
	for _, check := range removedChecks {
		for _, c := range check.changesDue(in, hop) {
			if c.place != file {
				continue
			}
			if after, err := c.applyTo(text); err == nil {
				text = after
			}
		}
	}
	return text
}
