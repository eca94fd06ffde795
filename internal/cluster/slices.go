package cluster

import "iter"

// Map returns the result of convert for each item, or nil if there are none.
func Map[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Filter returns a new slice of the items for which keep is true, or nil if there are none.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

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
