package sim

import (
	"slices"

	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/cluster"
)

// surveyBundle puts what a bundle holds for a host in place of what the host's sources offer.
func surveyBundle(path string, host *cluster.Host, survey *cluster.HostSurvey) {
	if path == "" {
		return
	}
	source, err := bundle.Open(path)
	if err != nil {
		survey.Offers, survey.OffersFault = cluster.Offers{}, err.Error()
		return
	}
	defer source.Close()
	arch := host.Install.Arch
	survey.Offers, survey.BundledEtcd = source.Offers(), map[string][]cluster.Version{}
	survey.Offers.Versions = slices.DeleteFunc(survey.Offers.Versions, func(version cluster.Version) bool {
		_, held := source.Release(version, arch)
		return !held
	})
	for _, archive := range source.Etcd {
		survey.BundledEtcd[archive.Arch] = append(survey.BundledEtcd[archive.Arch], archive.Version)
	}
	survey.Runtime.BundledContainerd, survey.Runtime.BundledRunc = source.RuntimesFor(host.RuntimeInstall)
}
