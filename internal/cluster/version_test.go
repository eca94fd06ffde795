package cluster

import "testing"

func TestVersionsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]struct{ kubeadm, tag string }{
		"1.33.4":           {"v1.33.4", "v1.33.4"},
		"v1.33.4\n":        {"v1.33.4", "v1.33.4"},
		"v1.26.8+vmware.1": {"v1.26.8+vmware.1", "v1.26.8_vmware.1"},
		"v1.10.1_vmware.7": {"v1.10.1+vmware.7", "v1.10.1_vmware.7"},
		"1.38.0-rc.1":      {"v1.38.0-rc.1", "v1.38.0-rc.1"},
	} {
		if got, err := ParseVersion(text); err != nil || got.String() != want.kubeadm || got.ImageTag() != want.tag {
			t.Errorf("%q: %s, %s, %v", text, got, got.ImageTag(), err)
		}
	}
	for _, text := range []string{"", "1.33", "latest", "1.33.x", "1.33.4; reboot", "1.99999999999.0"} {
		if got, err := ParseVersion(text); err == nil {
			t.Errorf("%q was read as %s", text, got)
		}
	}
}

func TestVersionOrder(t *testing.T) {
	ordered := []string{"1.9.3", "1.24.9", "1.24.10-rc.1", "1.24.10", "1.24.10+vmware.7", "1.24.10_vmware.19", "1.25.0"}
	for i, a := range ordered {
		for j, b := range ordered {
			if VersionOf(a).Less(VersionOf(b)) != (i < j) {
				t.Errorf("%s before %s: %t", a, b, i >= j)
			}
		}
	}
}

func TestTagOf(t *testing.T) {
	for image, want := range map[string]string{
		"registry.k8s.io/etcd:3.5.21-0":              "3.5.21-0",
		"mirror:5000/kube-proxy":                     "",
		"mirror:5000/kube-proxy:v1.33.4@sha256:abcd": "v1.33.4",
	} {
		if got := TagOf(image); got != want {
			t.Errorf("%s: %q", image, got)
		}
	}
}

func TestWhatWasTypedNamesAVersion(t *testing.T) {
	for typed, want := range map[string]bool{
		"1.26": true, "V1.26.8": true, "v1.26.8_vmware.7": true, "1.26.8+vmware.7": true, "1.2": false, "1.26.80": false, "1.26.8+vmware.1": false,
	} {
		if Names(typed, "v1.26.8+vmware.7") != want {
			t.Errorf("%s: want %t", typed, want)
		}
	}
}
