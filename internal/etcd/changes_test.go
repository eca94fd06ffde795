package etcd

import (
	"reflect"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestChangesAreSortedIntoStorageOtherObjectsAndForeignKeys(t *testing.T) {
	saved := revisions{
		"/registry/secrets/shop/same": 3, "/registry/secrets/shop/tls": 4, "/registry/volumeattachments/csi-1": 5,
		"/registry/services/specs/shop/web": 6, "/registry/pods/shop/web-1": 7, "/coreos.com/network/config": 8, "compact_rev_key": 9,
	}
	present := revisions{
		"/registry/secrets/shop/same": 3, "/registry/secrets/shop/tls": 20, "/registry/longhorn.io/replicas/longhorn-system/r-1": 21,
		"/registry/services/specs/shop/web": 22, "/registry/services/endpoints/shop/web": 23, "/registry/pods/shop/web-2": 24,
		"/registry/cert-manager.io/certificates/shop/tls": 25, "/registry-staging/secrets/a/b": 26, "/registry-staging/secrets/a/c": 27,
		"/registry/snapshot.storage.k8s.io/volumesnapshots/shop/nightly": 28, "/registry/leases/kube-node-lease/w1": 29, "compact_rev_key": 30,
	}
	want := cluster.Changes{
		Losses: []cluster.Loss{
			{Kind: "replicas.longhorn.io", Name: "longhorn-system/r-1", Change: "created"},
			{Kind: "Secret", Name: "shop/tls", Change: "changed"},
			{Kind: "volumesnapshots.snapshot.storage.k8s.io", Name: "shop/nightly", Change: "created"},
			{Kind: "VolumeAttachment", Name: "csi-1", Change: "deleted"},
		},
		OtherLosses: []cluster.Loss{
			{Kind: "certificates.cert-manager.io", Name: "shop/tls", Change: "created"},
			{Kind: "services", Name: "shop/web", Change: "changed"},
		},
		Foreign: []string{"/coreos.com/", "/registry-staging/"},
	}
	if got := compare("/registry/", saved, present); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
