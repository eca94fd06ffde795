package cluster

import (
	"fmt"
	"strings"
	"time"
)

type DryRun struct {
	Addon     AddonSource
	Hop       Version // the first that applies it
	Conflicts []Conflict
	// Rejections are the API server's other objections, each beginning with its object.
	Rejections []string
}

// Conflict is one object's fields that an add-on would change, and that another manager owns.
type Conflict struct {
	Kind, Namespace, Name string
	Fields                []string
	Manager               string
	Written               time.Time // zero if the object does not say
}

// ObjectName names an object in a message, as KIND NAMESPACE/NAME or KIND NAME.
func ObjectName(kind, namespace, name string) string {
	return Printable(kind + " " + strings.TrimPrefix(namespace+"/"+name, "/"))
}

// String names the object, the fields and their manager, and says when that wrote and what it is.
func (c Conflict) String() string {
	when := "at an unknown time"
	if !c.Written.IsZero() {
		when = "on " + c.Written.UTC().Format("2006-01-02 at 15:04 MST")
	}
	return Printable(fmt.Sprintf("%s: %s: owned by %q, which last wrote %s. That is %s.", ObjectName(c.Kind, c.Namespace, c.Name),
		strings.Join(c.Fields, ", "), c.Manager, when, managerMeaning(c.Manager)))
}

// managerMeaning goes by the first prefix that fits. A manager that names itself no better is named after its user agent.
func managerMeaning(manager string) string {
	for _, known := range []struct{ prefix, meaning string }{
		{"go-http-client", "a Go program that set no user agent, often an old operator, Terraform provider or installer"},
		{"kubectl-client-side-apply", "`kubectl apply` without --server-side, by hand or from a script"},
		{"kubectl-last-applied", "kubectl, keeping the annotation of an earlier `kubectl apply`"},
		{"kubectl-", "`kubectl " + strings.TrimPrefix(manager, "kubectl-") + "`, usually a change made by hand that the manifests lack"},
		{"kubectl", "`kubectl apply --server-side`, or any command of a kubectl before 1.19"},
		{"helm-controller", "Flux, for a HelmRelease; it may change the fields back unless that is suspended"},
		{"helm", "Helm; its next upgrade of the release may change the fields back"},
		{"kubeadm", "kubeadm, which writes its own objects again at every upgrade"},
		{"kubehop", "kubehop itself, in a repair"},
		{"before-first-apply", "the API server's name for whoever wrote the object before its fields were tracked"},
		{"argocd", "Argo CD, which changes the fields back when it syncs"},
		{"kustomize-controller", "Flux, which changes the fields back unless its Kustomization is suspended"},
		{"openapi-generator", "a generated client, usually Python's, as in Ansible's k8s module"},
		{"swagger-codegen", "an old generated client, usually Python's, as in Ansible's k8s module"},
		{"terraform", "Terraform, which changes the fields back at its next apply"},
		{"hashicorp", "Terraform's Kubernetes provider, which changes the fields back at its next apply"},
		{"pulumi", "Pulumi, which changes the fields back at its next update"},
		{"kapp", "kapp, which furyctl also deploys with"},
		{"kube-controller-manager", "Kubernetes itself, such as an autoscaler; leave these fields out of the manifest"},
		{"clusterrole-aggregation-controller", "Kubernetes itself, which fills an aggregated role; leave its rules out of the manifest"},
		{"manager", "an operator built with Kubebuilder, whose program has that name by default"},
	} {
		if strings.HasPrefix(strings.ToLower(manager), known.prefix) {
			return known.meaning
		}
	}
	return "the name that a program gave itself; look for a controller or tool so named"
}
