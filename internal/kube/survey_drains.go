package kube

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (c *Client) surveyBudgets(ctx context.Context, minor int) ([]policyv1.PodDisruptionBudget, error) {
	if minor >= 21 {
		return c.budgetsIn(ctx, metav1.NamespaceAll)
	}
	return c.betaBudgetsIn(ctx, metav1.NamespaceAll)
}

func (c *Client) budgetsIn(ctx context.Context, namespace string) (budgets []policyv1.PodDisruptionBudget, err error) {
	list := c.clientset.PolicyV1().PodDisruptionBudgets(namespace).List
	err = eachItem(ctx, list, metav1.ListOptions{}, func(budget *policyv1.PodDisruptionBudget) { budgets = append(budgets, *budget) })
	return budgets, err
}

func (c *Client) betaBudgetsIn(ctx context.Context, namespace string) (budgets []policyv1.PodDisruptionBudget, err error) {
	list := c.clientset.PolicyV1beta1().PodDisruptionBudgets(namespace).List
	err = eachItem(ctx, list, metav1.ListOptions{}, func(old *policyv1beta1.PodDisruptionBudget) {
		budget := policyv1.PodDisruptionBudget{ObjectMeta: old.ObjectMeta, Status: policyv1.PodDisruptionBudgetStatus(old.Status)}
		budget.Spec.MinAvailable, budget.Spec.MaxUnavailable = old.Spec.MinAvailable, old.Spec.MaxUnavailable
		// An empty selector picks no pod in v1beta1, and every pod in v1.
		if selector := old.Spec.Selector; selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
			budget.Spec.Selector = selector
		}
		budgets = append(budgets, budget)
	})
	return budgets, err
}

func (c *Client) surveyWebhooks(ctx context.Context) ([]cluster.Webhook, error) {
	var hooks []cluster.Webhook
	add := func(configuration string, policy *admissionv1.FailurePolicyType, client admissionv1.WebhookClientConfig, rules []admissionv1.RuleWithOperations) {
		if ptr.Deref(policy, admissionv1.Fail) == admissionv1.Fail && client.Service != nil && slices.ContainsFunc(rules, concernsDrains) {
			hooks = append(hooks, cluster.Webhook{Configuration: configuration, Namespace: client.Service.Namespace, Service: client.Service.Name})
		}
	}
	admission := c.clientset.AdmissionregistrationV1()
	if err := eachItem(ctx, admission.MutatingWebhookConfigurations().List, metav1.ListOptions{}, func(config *admissionv1.MutatingWebhookConfiguration) {
		for _, hook := range config.Webhooks {
			add("mutatingwebhookconfiguration/"+config.Name, hook.FailurePolicy, hook.ClientConfig, hook.Rules)
		}
	}); err != nil {
		return nil, err
	}
	if err := eachItem(ctx, admission.ValidatingWebhookConfigurations().List, metav1.ListOptions{}, func(config *admissionv1.ValidatingWebhookConfiguration) {
		for _, hook := range config.Webhooks {
			add("validatingwebhookconfiguration/"+config.Name, hook.FailurePolicy, hook.ClientConfig, hook.Rules)
		}
	}); err != nil {
		return nil, err
	}
	hooks = slices.CompactFunc(hooks, func(a, b cluster.Webhook) bool {
		return a.Configuration == b.Configuration && a.Namespace == b.Namespace && a.Service == b.Service
	})
	for i, hook := range hooks {
		service, err := ifPresent(c.clientset.CoreV1().Services(hook.Namespace).Get(ctx, hook.Service, metav1.GetOptions{}))
		if err != nil {
			return nil, err
		}
		hooks[i].ServiceMissing = service == nil
		if service != nil {
			hooks[i].Selector = service.Spec.Selector
		}
	}
	return hooks, nil
}

// concernsDrains reports whether a rule covers making or evicting a pod, or cordoning a node.
func concernsDrains(rule admissionv1.RuleWithOperations) bool {
	covers := func(operation admissionv1.OperationType, resources ...string) bool {
		return (slices.Contains(rule.Operations, operation) || slices.Contains(rule.Operations, admissionv1.OperationAll)) &&
			slices.ContainsFunc(rule.Resources, func(r string) bool { return r == "*" || r == "*/*" || slices.Contains(resources, r) })
	}
	core := slices.Contains(rule.APIGroups, "") || slices.Contains(rule.APIGroups, "*")
	return core && (covers(admissionv1.Create, "pods", "pods/*", "pods/eviction", "pods/binding") || covers(admissionv1.Update, "nodes", "nodes/*"))
}
