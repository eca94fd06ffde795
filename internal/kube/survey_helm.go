package kube

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

// largestRelease bounds what one Secret, of a megabyte at most, may unpack to.
const largestRelease = 128 << 20

// oldHelmObjects reads the deployed Helm releases. They hold credentials, so only kinds and names leave this file:
// not even a parser's message does, as that may quote the text.
func (c *Client) oldHelmObjects(ctx context.Context, removed []cluster.RemovedAPI) (uses []cluster.APIUse, err error) {
	var unread []string
	deployed := metav1.ListOptions{LabelSelector: "owner=helm,status=deployed", Limit: 50}
	err = eachItem(ctx, c.clientset.CoreV1().Secrets("").List, deployed, func(secret *corev1.Secret) {
		release := secret.Namespace + "/" + secret.Labels["name"]
		objects, ok := releaseObjects(secret.Data["release"], removed)
		if !ok {
			unread = append(unread, release)
		}
		for _, object := range objects {
			object.By = release
			uses = append(uses, object)
		}
	})
	if err == nil && len(unread) > 0 {
		err = fmt.Errorf("not in Helm's format: %s", strings.Join(unread, ", "))
	}
	return uses, err
}

func releaseObjects(stored []byte, removed []cluster.RemovedAPI) (uses []cluster.APIUse, ok bool) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	if err != nil {
		return nil, false
	}
	var release struct{ Manifest string }
	if json.NewDecoder(io.LimitReader(unpacked, largestRelease)).Decode(&release) != nil {
		return nil, false
	}
	ok = true
	for document := range strings.SplitSeq(release.Manifest, "\n---") {
		if !slices.ContainsFunc(removed, func(api cluster.RemovedAPI) bool { return strings.Contains(document, api.GroupVersion) }) {
			continue // parsing is slow, and charts hold megabytes of custom resource definitions
		}
		var object struct {
			APIVersion, Kind string
			Metadata         struct{ Namespace, Name string }
		}
		if yaml.Unmarshal([]byte(document), &object) != nil {
			ok = false
		} else if holds(removed, object.APIVersion, object.Kind) {
			uses = append(uses, cluster.APIUse{GroupVersion: object.APIVersion, Kind: object.Kind,
				Namespace: object.Metadata.Namespace, Name: object.Metadata.Name})
		}
	}
	return uses, ok
}
