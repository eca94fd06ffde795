package diagnose

import (
	"slices"
	"strings"
	"testing"
)

func TestTheRootCauseWins(t *testing.T) {
	for _, test := range []struct {
		log, cause string
		passes     bool
	}{
		{"[ERROR CreateJob]: Job did not complete in 15s", "test pod", true},
		{"dial tcp 10.0.0.1:6443: connect: connection refused", "not answering", true},
		{"connect: connection refused\nstatic Pod hash for component etcd did not change after 5m0s", "static pod did not appear", false},
		{"Package kubeadm-1.33.4-150500.2.1.x86_64.rpm is not signed\nError: GPG check FAILED", "not signed", false},
		{"error: Failed dependencies:\n\tconntrack is needed by kubelet-1.33.4\nerror: rpm did not finish", "cannot be installed", false},
		{"write /var/lib/etcd: no space left on device\nfatal error rolling back local etcd cluster datadir", "could not bring the old one back", false},
		{"Signature Packet v3 is not considered secure\nE: The repository 'https://mirror InRelease' is not signed.", "signature format", false},
		{"E: Version '1.33.4-*' for 'kubeadm' was not found", "does not offer", false},
		{"kubelet: the container was not found\nconnect: connection refused", "not answering", true},
		{"[ERROR CreateJob]: late\n[ERROR ImagePull]: failed to pull image x", "image cannot be pulled", false},
		{"kubeadm has tried to recover everything into the earlier state\nkube-apiserver: Error: unknown flag: --cloud-provider", "flag", false},
		{"[WARNING SystemVerification]: cgroups v1 support is deprecated\nerror: etcd cluster is not healthy", "etcd member", false},
	} {
		if got, ok := Explain(strings.Split(test.log, "\n")); !ok || !strings.Contains(got.Cause, test.cause) || got.Transient != test.passes {
			t.Errorf("%q: %+v", test.log, got)
		}
	}
	if got, ok := Explain([]string{"error: something unheard of"}); ok {
		t.Errorf("%+v", got)
	}
}

func TestNoFaultIsHiddenByAnEarlierOne(t *testing.T) {
	for _, fault := range faults {
		for _, sign := range fault.patterns {
			if got, _ := Explain([]string{"error: " + strings.ToUpper(sign)}); got.Cause != fault.cause {
				t.Errorf("%q is taken for: %s", sign, got.Cause)
			}
		}
	}
}

func TestTellingLines(t *testing.T) {
	got := RelevantLines([]string{"[upgrade] Reading configuration", "W0101 00:00:00 failed to guess",
		"No space left on device", "error: giving up", "To see the stack trace of this error execute with --v=5"})
	if want := []string{"No space left on device", "error: giving up"}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
