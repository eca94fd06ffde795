package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// resource is one that the API server stores itself.
type resource struct {
	cluster.StoredResource
	// root is the path of its API version.
	root, plural string
	namespaced   bool
}

// irregularPrefixes are the built-in resources whose keys do not begin with their names. Stored data pin these for good.
var irregularPrefixes = map[string]string{
	"nodes": "minions", "services": "services/specs", "endpoints": "services/endpoints", "replicationcontrollers": "controllers",
	"ingresses": "ingress", "podsecuritypolicies": "podsecuritypolicy",
	"customresourcedefinitions": "apiextensions.k8s.io/customresourcedefinitions", "apiservices": "apiregistration.k8s.io/apiservices",
}

// refusal is an answer of the API server other than success.
type refusal struct {
	code    int
	message string
}

func (r *refusal) Error() string { return r.message }

func notFound(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.code == http.StatusNotFound
}

// getJSON asks again while the API server says that it is too busy.
func getJSON[T any](ctx context.Context, c *running, path, accept string) (result T, err error) {
	const tries = 5
	for try := 1; ; try++ {
		status, body, err := c.request(ctx, path, cmp.Or(accept, "application/json"))
		switch {
		case err != nil:
			return result, err
		case status == http.StatusOK:
			return result, json.Unmarshal(body, &result)
		case try == tries || status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable:
			var answer metav1.Status
			_ = json.Unmarshal(body, &answer) // without a message, the code must do
			return result, &refusal{status, cmp.Or(answer.Message, fmt.Sprintf("the API server answers %d", status))}
		}
		if err := (cluster.WallClock{}).Sleep(ctx, time.Second); err != nil {
			return result, err
		}
	}
}

// listAll returns a resource's objects. If one cannot be read, it returns those before it, and false. Reading then names that.
func listAll[T any](ctx context.Context, c *running, path string) (items []T, whole bool, err error) {
	for next := ""; ; {
		page, err := getJSON[struct {
			Metadata metav1.ListMeta
			Items    []T
		}](ctx, c, path+"?limit=50&continue="+url.QueryEscape(next), "")
		if _, refused := errors.AsType[*refusal](err); refused {
			return items, false, nil
		} else if err != nil {
			return nil, false, err
		}
		items, next = append(items, page.Items...), page.Metadata.Continue
		if next == "" {
			return items, true, nil
		}
	}
}

type named struct{ Metadata struct{ Name string } }

type definition struct {
	named
	Spec struct {
		Group, Scope string
		Names        struct{ Plural string }
		Conversion   struct{ Strategy string }
		Versions     []struct {
			Name            string
			Served, Storage bool
		}
	}
}

// resource prefers the version that is stored, as that needs no conversion. There is none if no version is served.
func (d definition) resource() (found resource, served bool) {
	for _, version := range d.Spec.Versions {
		if version.Served && (version.Storage || !served) {
			found, served = resource{
				StoredResource: cluster.StoredResource{Name: d.Metadata.Name, Prefix: d.Spec.Group + "/" + d.Spec.Names.Plural},
				root:           "/apis/" + d.Spec.Group + "/" + version.Name, plural: d.Spec.Names.Plural, namespaced: d.Spec.Scope == "Namespaced",
			}, true
		}
	}
	return found, served
}

// catalogue is what an API server serves.
type catalogue struct {
	resources []resource
	// versions are those of its built-in APIs.
	versions []string
	// whole is false if a CustomResourceDefinition cannot be read, so that others are not known either.
	whole                           bool
	converted, aggregated, webhooks []string
}

func (c *running) catalogue(ctx context.Context) (found catalogue, err error) {
	definitions, whole, err := listAll[definition](ctx, c, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions")
	if err != nil {
		return found, err
	}
	found.whole = whole
	for _, each := range definitions {
		if custom, served := each.resource(); served {
			found.resources = append(found.resources, custom)
		}
		if each.Spec.Conversion.Strategy == "Webhook" {
			found.converted = append(found.converted, each.Metadata.Name)
		}
	}
	services, _, err := listAll[struct {
		named
		Spec struct{ Service *struct{} }
	}](ctx, c, "/apis/apiregistration.k8s.io/v1/apiservices")
	for _, service := range services {
		if service.Spec.Service != nil {
			found.aggregated = append(found.aggregated, service.Metadata.Name)
		}
	}
	for _, plural := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
		configurations, _, listErr := listAll[named](ctx, c, "/apis/admissionregistration.k8s.io/v1/"+plural)
		found.webhooks = append(found.webhooks, cluster.Map(configurations, func(each named) string { return plural + "/" + each.Metadata.Name })...)
		err = cmp.Or(err, listErr)
	}
	if err != nil {
		return found, err
	}
	return found, c.addBuiltIn(ctx, &found, cluster.Map(definitions, func(each definition) string { return each.Spec.Group }))
}

// addBuiltIn adds each resource once, in the version that the API server prefers.
func (c *running) addBuiltIn(ctx context.Context, found *catalogue, customGroups []string) error {
	groups, err := getJSON[metav1.APIGroupList](ctx, c, "/apis", "")
	if err != nil {
		return err
	}
	core := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: "v1", Version: "v1"}}}
	for _, group := range append([]metav1.APIGroup{core}, groups.Groups...) {
		for _, version := range group.Versions {
			if slices.Contains(customGroups, group.Name) || slices.Contains(found.aggregated, version.Version+"."+group.Name) {
				continue
			}
			root := "/apis/" + version.GroupVersion
			if group.Name == "" {
				root = "/api/v1"
			}
			list, err := getJSON[metav1.APIResourceList](ctx, c, root, "")
			if _, refused := errors.AsType[*refusal](err); notFound(err) || refused && !found.whole {
				continue // the APIService of a version that has gone is there for a moment longer
			} else if err != nil {
				return fmt.Errorf("%s: %w", root, err)
			}
			found.versions = append(found.versions, version.GroupVersion)
			for _, each := range list.APIResources {
				name := strings.TrimSuffix(each.Name+"."+group.Name, ".")
				stored := cluster.StoredResource{Name: name, Prefix: cmp.Or(irregularPrefixes[each.Name], each.Name)}
				if slices.Contains(each.Verbs, "list") && !slices.ContainsFunc(found.resources, func(r resource) bool { return r.Prefix == stored.Prefix }) {
					found.resources = append(found.resources, resource{stored, root, each.Name, each.Namespaced})
				}
			}
		}
	}
	return nil
}
