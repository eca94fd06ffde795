package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"sync/atomic"
	"testing"
	"time"
)

func TestAWaitEndsWithAChangeOnItsOwnNode(t *testing.T) {
	pods := make(chan string)
	var watches atomic.Int32
	client, _ := controlPlanes(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("limit") == "1" {
			fmt.Fprint(w, `{"metadata":{"resourceVersion":"42"}}`)
			return
		}
		if r.URL.Query().Get("resourceVersion") != "42" || r.URL.Query().Has("timeout") {
			t.Error("asked for", r.URL)
		}
		watches.Add(1)
		events := map[string]chan string{"pods": pods}[path.Base(r.URL.Path)]
		for {
			_ = http.NewResponseController(w).Flush()
			select {
			case node := <-events:
				if node == "" {
					return
				}
				fmt.Fprintf(w, `{"type":"DELETED","object":{"apiVersion":"v1","kind":"Pod","spec":{"nodeName":%q}}}`, node)
			case <-r.Context().Done():
				return
			case <-t.Context().Done():
				return
			}
		}
	})
	await := func(node string, since time.Time, patience time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		return client.AwaitChange(ctx, node, since, time.Hour)
	}
	if err := await("w1", time.Now(), time.Minute); err != nil {
		t.Fatal("what happened before the watch began is unknown, yet the wait went on:", err)
	}
	pods <- "w1"
	if err := await("w1", time.Time{}, time.Minute); err != nil {
		t.Fatal(err)
	}
	since := time.Now()
	pods <- "w2"
	if err := errors.Join(await("w2", since, time.Minute), await("", since, time.Minute)); err != nil {
		t.Error("a change was missed:", err)
	}
	if await("w3", since, 2*shortestWait) == nil || watches.Load() != 2 {
		t.Errorf("another node's change ended the wait, or the %d watches are not shared", watches.Load())
	}
	pods <- ""
	for watches.Load() < 4 {
		if err := await("w3", time.Now(), time.Minute); err != nil {
			t.Fatal("a broken watch is not replaced:", err)
		}
	}
}
