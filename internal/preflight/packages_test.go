package preflight

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestBinariesStandInForPackages(t *testing.T) {
	in := onPath("1.22.4 1.23.5 1.24.3")
	survey := surveyOf(in, "w1")
	survey.Offers.Versions, survey.Missing = survey.Offers.Versions[1:], []string{"curl"}
	fires(t, in, cluster.FindingUnavailable, cluster.Blocker, "Neither", "v1.23.5")
	fires(t, in, "program-missing", cluster.Blocker, "curl")

	survey.Binaries = []cluster.Version{cluster.VersionOf("1.23.5"), cluster.VersionOf("1.24.3")}
	silent(t, in, cluster.FindingUnavailable)
	fires(t, in, "binaries-instead", cluster.Warning, "packages return at 1.24")

	survey.Offers.Versions = nil
	fires(t, in, cluster.FindingUnavailable, cluster.Blocker, "v1.24.3")
	in.Options.Fix = []string{cluster.FindingUnavailable}
	for _, finding := range Run(in) {
		if finding.ID == cluster.FindingUnavailable && finding.Blocks() {
			t.Errorf("not repaired: %+v", finding)
		}
	}

	in.Options.Bundle = "/bundle.tar"
	silent(t, in, "binaries-instead")
	silent(t, in, "program-missing")
}

func TestASourceThatKubehopMendsDoesNotBlock(t *testing.T) {
	runScenarios(t,
		scenario{"legacy-repository", cluster.Warning, "1.28.2 1.29.4", func(in Input) {
			surveyOf(in, "w1").Source = cluster.Source{MoveTo: "https://m.example", Key: "key", Fingerprint: "AB12"}
		}, []string{"moves it to https://m.example", "AB12"}},
		scenario{"repository-key", cluster.Warning, "1.28.2 1.29.4", func(in Input) {
			surveyOf(in, "w1").Source = cluster.Source{Key: "key", Fingerprint: "AB12"}
			surveyOf(in, "w1").RepositoryKey = cluster.RepositoryKey{Path: "/k.gpg", Expires: in.Facts.Time.AddDate(-1, 0, 0)}
		}, []string{"installs a newer copy", "AB12"}},
		scenario{"package-source-missing", cluster.Blocker, "1.28.2 1.29.4", func(in Input) {
			nodeNamed(in, "w1").Host.Install = cluster.Install{Method: cluster.Zypper}
		}, []string{"/etc/zypp/repos.d/kubernetes.repo", "v1.28/rpm"}},
	)
}
