//go:build !race

package executor

// crashStride is the distance between the moments and seeds that are tried: here, all of them.
const crashStride = 1
