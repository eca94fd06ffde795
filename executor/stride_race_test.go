//go:build race

package executor

// The race detector is ten times slower, and looks for other faults. CI also runs these tests without it, in full.
const crashStride = 11
