// Package memory keeps garbage from doubling what a large cluster's facts and plans take.
package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between two collections the heap may grow by so many bytes, or by so many percent if that is more.
const garbageBytes, leastPercent = 32 << 20, 15

// Conserve trades processor time, of which a run uses little, for memory, of which a bastion has little. It changes nothing while
// the heap is small, nor if GOGC is set. A fixed limit would not do: a cluster that needs more would spend its time collecting.
func Conserve() {
	if os.Getenv("GOGC") == "" {
		adjust(struct{}{})
	}
}

// adjust runs again after the next collection, which finds its marker unreachable.
func adjust(none struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new([32]byte), adjust, none) // a smaller marker may share its block with objects that live on
}

func growthPercent(live uint64) int {
	return int(max(leastPercent, 100*garbageBytes/max(live, garbageBytes)))
}
