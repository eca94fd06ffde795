package kube

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	shopPods    = "/api/v1/namespaces/shop/pods"
	shopBudgets = "/apis/policy/v1/namespaces/shop/poddisruptionbudgets"
	serverPods  = "/api/v1/namespaces/kube-system/pods"
	isReady     = `{"conditions":[{"type":"Ready","status":"True"}]}`
	// The hop began on the fifth.
	servers5th = `{"items":[{"metadata":{"creationTimestamp":"2026-01-07T00:00:00Z"}},
		{"metadata":{"creationTimestamp":"2026-01-05T00:00:00Z"}}]}`
)

// podJSON takes its owner as APIVERSION KIND NAME, and the day of January on which it was made.
func podJSON(name, owner string, day int, status string) string {
	ref := strings.Fields(owner)
	_, hash, _ := strings.Cut(ref[2], "-")
	return fmt.Sprintf(`{"metadata":{"namespace":"shop","name":%q,"uid":"uid-%[1]s","creationTimestamp":"2026-01-%02dT00:00:00Z",
		"labels":{"app":"web","pod-template-hash":%q},
		"ownerReferences":[{"apiVersion":%q,"kind":%q,"name":%q,"controller":true}]},"status":%s}`,
		name, day, hash, ref[0], ref[1], ref[2], status)
}

func listJSON(items ...string) string { return `{"items":[` + strings.Join(items, ",") + `]}` }

func replicasFrom(t *testing.T, kind string, bodies map[string]string) (cluster.Replicas, error) {
	t.Helper()
	return clientOfHandler(t, &cannedAPI{bodies: bodies}).Replicas(t.Context(), cluster.Workload{Kind: kind, Namespace: "shop", Name: "web"})
}

func midRollout() map[string]string {
	const unschedulable = `{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}`
	return map[string]string{
		"/apis/apps/v1/namespaces/shop/deployments/web": `{"spec":{"replicas":4,"selector":{"matchLabels":{"app":"web"}}}}`,
		serverPods: servers5th,
		shopPods: listJSON(
			podJSON("old", "apps/v1 ReplicaSet web-aaa", 1, isReady), podJSON("new", "apps/v1 ReplicaSet web-bbb", 2, isReady),
			podJSON("broken", "apps/v1 ReplicaSet web-bbb", 2, `{}`), podJSON("successor", "apps/v1 ReplicaSet web-aaa", 6, unschedulable),
			podJSON("failed", "apps/v1 ReplicaSet web-aaa", 1, `{"phase":"Failed"}`),
			podJSON("other", "apps/v1 ReplicaSet canary-ccc", 1, isReady)),
	}
}

func TestADaemonSetWantsAPodOnEachOfItsNodes(t *testing.T) {
	got, err := replicasFrom(t, "DaemonSet", map[string]string{
		"/apis/apps/v1/namespaces/shop/daemonsets/web": `{"spec":{"selector":{"matchLabels":{"app":"web"}}},"status":{"desiredNumberScheduled":3}}`,
		shopPods: listJSON(podJSON("a", "apps/v1 DaemonSet web", 1, isReady), podJSON("b", "apps/v1 DaemonSet web", 1, isReady)),
	})
	if err != nil || got.Wanted != 3 || got.Guessed || got.Ready() != 2 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestADeploymentsReplicasSpanItsReplicaSets(t *testing.T) {
	got, err := replicasFrom(t, "Deployment", midRollout())
	want := []cluster.Replica{
		{UID: "uid-old", Ready: true}, {UID: "uid-new", Ready: true},
		{UID: "uid-broken", BeforeHop: true}, {UID: "uid-successor", Unschedulable: true},
	}
	if err != nil || got.Wanted != 4 || got.Guessed || !slices.Equal(got.Pods, want) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestOnlyABudgetThatKeepsPodsUpCounts(t *testing.T) {
	for budget, want := range map[string]bool{
		`{"spec":{"selector":{"matchLabels":{"app":"web"}}},"status":{"desiredHealthy":1}}`: true,
		`{"spec":{"selector":{"matchLabels":{"app":"web"}}},"status":{"desiredHealthy":0}}`: false,
		`{"spec":{"selector":{"matchLabels":{"app":"db"}}},"status":{"desiredHealthy":1}}`:  false,
		`{"spec":{},"status":{"desiredHealthy":1}}`:                                         false,
	} {
		bodies := midRollout()
		bodies[shopBudgets] = listJSON(budget)
		if got, err := replicasFrom(t, "Deployment", bodies); err != nil || got.Pods[0].Budgeted != want {
			t.Errorf("%s: %+v, %v", budget, got, err)
		}
	}
}

func TestAFailedReadIsNoEmptyWorkload(t *testing.T) {
	for _, path := range []string{"/apis/apps/v1/namespaces/shop/deployments/web", shopPods, shopBudgets, serverPods} {
		bodies := midRollout()
		bodies[path] = "fail"
		if got, err := replicasFrom(t, "Deployment", bodies); err == nil {
			t.Errorf("without %s: %+v", path, got)
		}
	}
}

func TestHowManyReplicasEachKindWants(t *testing.T) {
	const job, scale = "/apis/batch/v1/namespaces/shop/jobs/web", `{"apiVersion":"autoscaling/v1","kind":"Scale","spec":{"replicas":5}}`
	for _, c := range []struct {
		owner, path, body string
		want              int
		guessed           bool
	}{
		{"apps/v1 StatefulSet", "/apis/apps/v1/namespaces/shop/statefulsets/web", `{"spec":{"replicas":3}}`, 3, false},
		{"v1 ReplicationController", "/api/v1/namespaces/shop/replicationcontrollers/web", `{"spec":{"replicas":3}}`, 3, false},
		{"batch/v1 Job", job, `{"spec":{"parallelism":4,"completions":10},"status":{"succeeded":7}}`, 3, false},
		{"batch/v1 Job", job, `{"spec":{"parallelism":4},"status":{"succeeded":1,"active":2}}`, 2, false},
		{"batch/v1 Job", job, `{"spec":{"parallelism":4},"status":{"conditions":[{"type":"Failed","status":"True"}]}}`, 0, false},
		{"acme.test/v1 Cache", "/apis/acme.test/v1/namespaces/shop/caches/web/scale", scale, 5, false},
		{"acme.test/v1 StatefulSet", "/apis/acme.test/v1/namespaces/shop/statefulsets/web/scale", scale, 5, false},
		{"acme.test/v1 Cache", "/no/scale", "", 2, true},
		{"acme.test/v1 Cache", "/apis/acme.test/v1/namespaces/shop/caches/web/scale", `{"kind":"Status","apiVersion":"v1","status":"Failure",
			"code":500,"message":"Internal error occurred: the spec replicas field \".spec.size\" does not exist"}`, 2, true},
	} {
		got, err := replicasFrom(t, strings.Fields(c.owner)[1], map[string]string{
			c.path: c.body, shopPods: listJSON(podJSON("a", c.owner+" web", 1, isReady), podJSON("b", c.owner+" web", 1, isReady)),
			"/apis/acme.test/v1": `{"resources":[{"name":"caches","kind":"Cache","namespaced":true},
				{"name":"statefulsets","kind":"StatefulSet","namespaced":true}]}`,
		})
		if err != nil || got.Wanted != c.want || got.Guessed != c.guessed || got.Ready() != 2 {
			t.Errorf("%s %s: %+v, %v", c.owner, c.body, got, err)
		}
	}
}

func TestANodesPodsAreListedWholeAndByWorkload(t *testing.T) {
	client := clientOfHandler(t, &cannedAPI{bodies: map[string]string{
		"/api/v1/pods": `{"metadata":{"continue":"more"},"items":[` + podJSON("agent", "apps/v1 DaemonSet agent", 1, isReady) + `,
			{"metadata":{"name":"etcd","annotations":{"kubernetes.io/config.mirror":"x"}}}]}`,
		"/api/v1/podsmore": listJSON(podJSON("web", "apps/v1 ReplicaSet web-aaa", 1, isReady), `{"metadata":{"name":"bare"}}`),
	}})
	pods, err := client.Evictable(t.Context(), "w1")
	if err != nil || len(pods) != 2 || pods[0].Owner.String() != "Deployment shop/web" ||
		!pods[0].Replica || !pods[1].Unmanaged || pods[1].Replica {
		t.Errorf("evictable: %+v, %v", pods, err)
	}
	if pods, err = client.NonEvictable(t.Context(), "w1"); err != nil || len(pods) != 2 || pods[0].Owner.Kind != "DaemonSet" {
		t.Errorf("residents: %+v, %v", pods, err)
	}
}
