package preflight

import (
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

var etcdMinimum = check{
	id: cluster.FindingEtcdMinimum, severity: cluster.Blocker, title: "etcd is too old for its next minor",
	loses: cluster.LosesNothing,
	about: "etcd's upgrade guides want every member at 3.5.32 before 3.6 (Kubernetes 1.34), and at 3.6.11 before 3.7 (1.37). kubeadm's " +
		"own versions are below both, and it does not check. From an older 3.5, members can come back as learners, or long after they " +
		"were removed, and etcd then has no quorum. An older 3.6 may not work beside 3.7. Skipping a minor of etcd blocks too, as does a " +
		"pin below 3.5.11 from 1.31, or on 3.5 from 1.36. Versions are followed along the route.",
	repair: "Restarts one member at a time with that patch, just before the hop, as `--upgrade-etcd` does. kubeadm-config is not changed.",
	run: func(in Input) (found []finding) {
		if in.Facts.Config.ExternalEtcd {
			return nil
		}
		if oldest, _ := in.Facts.EtcdVersions(); oldest.IsZero() {
			return []finding{notChecked("etcd's versions are unknown")}
		}
		for i, move := range route.StackedMoves(in.Facts, in.Route, in.Options) {
			found = append(found, etcdMove(in, in.Route[i], move)...)
		}
		return found
	},
}

// etcdMove checks what a hop does to a stacked etcd.
func etcdMove(in Input, hop cluster.Hop, move route.StackedMove) []finding {
	pin := in.Facts.Config.EtcdTag
	f := finding{Hop: hop.Kubernetes}
	switch {
	case pin != "" && !move.To.IsZero() && move.To.Minor() < 6 && hop.Kubernetes.Minor() >= 36:
		f.Hop, _ = in.firstFrom(36)
		f.Message = "etcd is pinned to " + pin + ", which rejects the flags that kubeadm writes from 1.36"
		f.Fix = "Remove etcd.local.imageTag with: " + kubeadmConfigPlace(in).editHint()
	case pin != "" && !move.To.IsZero() && move.To.Less(cluster.VersionOf("3.5.11")) && hop.Kubernetes.Minor() >= 31:
		f.Hop, _ = in.firstFrom(31)
		f.Message = "etcd is pinned to " + pin + ", which lacks the paths /livez and /readyz that kubeadm probes from 1.31"
		f.Fix = "Remove etcd.local.imageTag with: " + kubeadmConfigPlace(in).editHint()
	case move.NewMinor && move.To.Minor() > move.From.Minor()+1:
		f.Message = fmt.Sprintf("etcd %s would move to %s, and cannot skip a minor", move.From, move.To.Series())
		f.Fix = fmt.Sprintf("For one hop, set etcd.local.imageTag to a tag of 3.%d with: %s", move.From.Minor()+1, kubeadmConfigPlace(in).editHint())
	case move.Lacks() && in.Options.UpgradeEtcd == "":
		wanted := route.EtcdBeforeNext(move.From.Minor())
		f.Message = fmt.Sprintf("etcd %s would move to %s, and etcd asks for %s first", move.From, move.To.Series(), wanted)
		f.Fix, f.Remedy = "Add --upgrade-etcd.", cluster.RemedyEtcd
		f.Repair = fmt.Sprintf("restart etcd's members as %s, one at a time", wanted)
	default:
		return nil
	}
	return []finding{f}
}

var etcdV2 = check{
	id: "etcd-v2", severity: cluster.Blocker, title: "etcd holds keys of its v2 API",
	severities: blockerOrWarning,
	about: "etcd 3.6 has no v2 API, and does not start while such keys are stored. Kubernetes has not used them since 1.13, but old " +
		"versions of Flannel and Calico did. Each member's newest snapshot file and its log since then are searched. Where the API is " +
		"only turned on, that is a warning.",
	run: func(in Input) (found []finding) {
		hop, leaves := route.EtcdLeavesV2(in.Facts, in.Route, in.Options)
		if !leaves {
			return nil
		}
		for _, member := range in.Facts.Etcd.Members {
			v2, surveyed := in.Facts.EtcdV2[member.Host]
			f := finding{Objects: []string{member.Name}}
			switch {
			case !surveyed:
				f = notChecked("the host of the etcd member " + member.Name + " was not surveyed")
			case v2.Err != nil:
				f = notChecked("could not read the data of the etcd member " + member.Name + ": " + cluster.Printable(v2.Err.Error()))
			case v2.Keys:
				f.Message = "etcd holds keys of its v2 API, with which 3.6 does not start"
				f.Fix = "Move their owner to the v3 API and delete them, until `etcdutl check v2store` passes: https://etcd.io/docs/v3.6/upgrades/upgrade_3_6/"
			case v2.Written:
				f.Message = "etcd's recent log holds writes through its v2 API; 3.6 does not start unless a snapshot has been taken since their deletion"
				f.Fix = "Follow https://etcd.io/docs/v3.6/upgrades/upgrade_3_6/. Once `etcdutl check v2store` of 3.5.32 or later passes, add --ignore etcd-v2."
			case v2.Served:
				f.Severity, f.Message = cluster.Warning, "etcd serves its v2 API, which ends with 3.6; it holds no keys"
				f.Fix = "Make sure that nothing calls it, and remove --enable-v2 or ETCD_ENABLE_V2."
			default:
				continue
			}
			f.Hop = hop.Kubernetes
			found = append(found, f)
		}
		return found
	},
}
