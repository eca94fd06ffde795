package cluster

import "iter"

// Grouped yields the items that share a key, in the order in which the keys first come.
func Grouped[T any, K comparable](items []T, keyOf func(T) K) iter.Seq2[K, []T] {
	var order []K
	groups := map[K][]T{}
	for _, item := range items {
		key := keyOf(item)
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], item)
	}
	return func(yield func(K, []T) bool) {
		for _, key := range order {
			if !yield(key, groups[key]) {
				return
			}
		}
	}
}
