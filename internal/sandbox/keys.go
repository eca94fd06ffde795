package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"slices"
	"strconv"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/trial"
)

// keyPrefix returns what an API server with this --etcd-prefix puts before each key.
func keyPrefix(flag string) string {
	return strings.TrimSuffix("/"+strings.Trim(cmp.Or(flag, "registry"), "/"), "/") + "/"
}

func (c *running) withEtcd(use func(pb.KVClient) error) error {
	const roomForPage = 1 << 30
	conn, err := grpc.NewClient("passthrough:///"+trial.CopyEtcdAddress, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(roomForPage)),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return c.dial(ctx, address) }))
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(pb.NewKVClient(conn))
}

// eachEntry visits the API server's keys in order. The pages are small, as etcd loads the values even where it sends none.
func (c *running) eachEntry(ctx context.Context, etcd pb.KVClient, values bool, visit func(*mvccpb.KeyValue)) error {
	request := &pb.RangeRequest{Key: []byte(c.prefix), RangeEnd: []byte(strings.TrimSuffix(c.prefix, "/") + "0"), KeysOnly: !values, Limit: 500}
	for {
		page, err := etcd.Range(ctx, request)
		if err != nil {
			return err
		}
		for _, entry := range page.Kvs {
			visit(entry)
			request.Key = slices.Concat(entry.Key, []byte{0})
		}
		if !page.More {
			return nil
		}
	}
}

// storedKeys returns the keys without the prefix, in order.
func (c *running) storedKeys(ctx context.Context) (keys []string, err error) {
	err = c.withEtcd(func(etcd pb.KVClient) error {
		return c.eachEntry(ctx, etcd, false, func(entry *mvccpb.KeyValue) { keys = append(keys, string(entry.Key[len(c.prefix):])) })
	})
	return keys, err
}

// removeSealed takes out of the copy what only a KMS can decrypt. With one such Secret, an API server never becomes ready.
func (c *running) removeSealed(ctx context.Context) (map[string]int, error) {
	const mostOperations = 100 // etcd takes 128 in a transaction
	sealed := map[string]int{}
	return sealed, c.withEtcd(func(etcd pb.KVClient) error {
		var deletions []*pb.RequestOp
		err := c.eachEntry(ctx, etcd, true, func(entry *mvccpb.KeyValue) {
			if bytes.HasPrefix(entry.Value, []byte("k8s:enc:kms:")) {
				place, _, _ := strings.Cut(string(entry.Key[len(c.prefix):]), "/")
				sealed[place]++
				deletion := &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: entry.Key}}
				deletions = append(deletions, &pb.RequestOp{Request: deletion})
			}
		})
		for batch := range slices.Chunk(deletions, mostOperations) {
			if err == nil {
				_, err = etcd.Txn(ctx, &pb.TxnRequest{Success: batch})
			}
		}
		return err
	})
}

// withoutKMS returns an EncryptionConfiguration with a random key in place of each KMS, or nothing if it names none.
// The other providers stay, so what they have encrypted must still be readable.
func withoutKMS(text string) string {
	type key struct {
		Name   string `json:"name"`
		Secret []byte `json:"secret"`
	}
	var config struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Resources  []struct {
			Resources []string                     `json:"resources"`
			Providers []map[string]json.RawMessage `json:"providers"`
		} `json:"resources"`
	}
	if yaml.Unmarshal([]byte(text), &config) != nil {
		return "" // the API server will say what is wrong with it
	}
	replaced := 0
	for _, entry := range config.Resources {
		for i, provider := range entry.Providers {
			if _, found := provider["kms"]; found {
				replaced++
				secret := make([]byte, 32)
				rand.Read(secret)
				keys, _ := json.Marshal(map[string][]key{"keys": {{"kubehop-" + strconv.Itoa(replaced), secret}}}) // these types always marshal
				entry.Providers[i] = map[string]json.RawMessage{"secretbox": keys}
			}
		}
	}
	result, err := json.Marshal(config)
	if err != nil || replaced == 0 {
		return ""
	}
	return string(result)
}
