package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type longhornVolumes struct {
	Items []struct {
		Metadata metav1.ObjectMeta
		Status   struct {
			State, Robustness, LastDegradedAt string
			Conditions                        longhornConditions
		}
	}
}

type longhornCondition struct{ Type, Status, LastTransitionTime string }

// longhornConditions are a list from v1beta2 on, and a map before.
type longhornConditions []longhornCondition

func (l *longhornConditions) UnmarshalJSON(text []byte) error {
	var byType map[string]longhornCondition
	if json.Unmarshal(text, &byType) != nil {
		return json.Unmarshal(text, (*[]longhornCondition)(l))
	}
	*l = slices.Collect(maps.Values(byType))
	return nil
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
		return nil, markTransient(err)
	}
	beforeHop := func(stamp string) bool {
		at, err := time.Parse(time.RFC3339, stamp)
		return err == nil && at.Before(hopBegan)
	}
	for _, volume := range volumes.Items {
		// A volume with more replicas than there are nodes is always degraded, but is stamped anew each time that it is attached.
		alwaysDegraded := slices.ContainsFunc(volume.Status.Conditions, func(c longhornCondition) bool {
			return strings.EqualFold(c.Type, "Scheduled") && c.Status == "False" && beforeHop(c.LastTransitionTime)
		})
		if status := volume.Status; status.State == "attached" && status.Robustness == "degraded" && !beforeHop(status.LastDegradedAt) && !alwaysDegraded {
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
	return markTransient(err)
}
