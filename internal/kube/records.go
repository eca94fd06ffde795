package kube

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The ConfigMap in which a run keeps records for later ones, from any bastion. Each record is JSON under its own key.
const (
	recordsName   = "kubehop"
	recordsSource = "ConfigMap kube-system/" + recordsName
	recordsFormat = "1"

	formatKey       = "formatVersion"
	distributionKey = "distribution"
	partialKey      = "partialRun"
)

type storedDistribution struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// recordsMap returns the ConfigMap, or an empty one that is not saved yet.
func (c *Client) recordsMap(ctx context.Context) (*corev1.ConfigMap, error) {
	configMap, err := c.configMap(ctx, recordsName)
	switch {
	case err != nil:
		return nil, err
	case configMap == nil:
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: recordsName}, Data: map[string]string{formatKey: recordsFormat}}, nil
	case configMap.Data[formatKey] != recordsFormat:
		return nil, cluster.Refusal(fmt.Sprintf("its %s is %q, and this kubehop reads only %s", formatKey, configMap.Data[formatKey], recordsFormat),
			"use the newer kubehop that wrote it; if no kubehop did, give it another name").At(recordsSource)
	}
	return configMap, nil
}

func (c *Client) records(ctx context.Context) (distributions []cluster.DistributionRecord, partial *cluster.PartialRun, err error) {
	configMap, err := c.recordsMap(ctx)
	if err != nil {
		return nil, nil, err
	}
	stored, err := readRecord[storedDistribution](configMap, distributionKey)
	if err != nil {
		return nil, nil, err
	}
	if stored != nil {
		distributions = append(distributions, cluster.DistributionRecord{
			Name: cluster.Printable(stored.Name), Version: cluster.Printable(stored.Version), Source: recordsSource, Ours: true,
		})
	}
	partial, err = readRecord[cluster.PartialRun](configMap, partialKey)
	if partial != nil {
		partial.Operator = cluster.Printable(partial.Operator)
	}
	return distributions, partial, err
}

func readRecord[Record any](configMap *corev1.ConfigMap, key string) (record *Record, err error) {
	if text, held := configMap.Data[key]; held {
		if err := json.Unmarshal([]byte(text), &record); err != nil {
			return nil, cluster.Refusal(fmt.Sprintf("its key %s cannot be read: %v", key, err),
				"fix or remove the key with `kubectl -n kube-system edit configmap "+recordsName+"`").At(recordsSource)
		}
	}
	return record, nil
}

func (c *Client) RecordDistribution(ctx context.Context, record cluster.DistributionRecord) error {
	return writeRecord(ctx, c, distributionKey, &storedDistribution{Name: record.Name, Version: record.Version})
}

// RecordPartial stores the record of a partial run in the cluster. Nil removes it.
func (c *Client) RecordPartial(ctx context.Context, partial *cluster.PartialRun) error {
	return writeRecord(ctx, c, partialKey, partial)
}

// writeRecord sets one key or, for nil, removes it. The ConfigMap goes with its last record.
func writeRecord[Record any](ctx context.Context, c *Client, key string, record *Record) error {
	configMap, err := c.recordsMap(ctx)
	if err != nil {
		return err
	}
	if record != nil {
		text, err := json.Marshal(record)
		if err != nil {
			return err
		}
		configMap.Data[key] = string(text)
	} else if _, held := configMap.Data[key]; !held {
		return nil
	} else {
		delete(configMap.Data, key)
	}
	if len(configMap.Data) == 1 { // only the format version is left
		return c.removeConfigMap(ctx, configMap)
	}
	_, err = c.saveConfigMap(ctx, configMap)
	return err
}
