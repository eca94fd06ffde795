package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type longhornVolumes struct {
	Items []struct {
		Metadata metav1.ObjectMeta
		Status   struct{ State, Robustness, LastDegradedAt string }
	}
}

// Rebuilding names the Longhorn volumes that have lost a replica during this hop, and not yet got it back.
func (c *Client) Rebuilding(ctx context.Context) (names []string, err error) {
	var group metav1.APIGroup
	if err := c.getJSON(ctx, "/apis/longhorn.io", &group); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var volumes longhornVolumes
	if err := c.getJSON(ctx, "/apis/"+group.PreferredVersion.GroupVersion+"/volumes", &volumes); err != nil {
		return nil, err
	}
	hopBegan, err := c.hopBegan(ctx)
	if err != nil {
		return nil, passing(err)
	}
	for _, volume := range volumes.Items {
		since, err := time.Parse(time.RFC3339, volume.Status.LastDegradedAt)
		degradedBefore := err == nil && since.Before(hopBegan)
		if volume.Status.State == "attached" && volume.Status.Robustness == "degraded" && !degradedBefore {
			names = append(names, volume.Metadata.Namespace+"/"+volume.Metadata.Name)
		}
	}
	return names, nil
}

func (c *Client) getJSON(ctx context.Context, path string, into any) error {
	body, err := c.clientset.Discovery().RESTClient().Get().AbsPath(path).DoRaw(ctx)
	if err == nil {
		if err := json.Unmarshal(body, into); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return passing(err)
}
