package memory

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestOnlyALargeHeapIsCollectedSooner(t *testing.T) {
	t.Setenv("GOGC", "")
	becomes := func(want uint64) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			runtime.GC()
			if metrics.Read(percent); percent[0].Value.Uint64() == want {
				return
			}
		}
		t.Fatalf("the heap may grow by %d percent, want %d", percent[0].Value.Uint64(), want)
	}
	Conserve()
	large := make([]byte, 10*garbageBytes)
	becomes(leastPercent)
	runtime.KeepAlive(large)
	becomes(100)
}
