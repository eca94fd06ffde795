package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

// BenchmarkDemo upgrades simulated clusters with no delays. From 100 to 1,000 workers the target is at most 12 times
// the processor time, and for 5,000 it is at most 400 MB. BenchmarkKeys in package tui has the wizard's answers to keys.
func BenchmarkDemo(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "kubehop")
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/kubehop").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	for _, workers := range []string{"100", "1000", "5000"} {
		b.Run(fmt.Sprint(workers, "-workers"), func(b *testing.B) {
			for b.Loop() {
				demo := exec.Command(binary, "demo", "--yes", "--instant", "--workers", workers)
				if output, err := demo.CombinedOutput(); err != nil {
					b.Fatalf("%v, after:\n%s", err, output[max(0, len(output)-4000):])
				}
				peak := float64(demo.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
				if runtime.GOOS == "linux" {
					peak *= 1024
				}
				b.ReportMetric((demo.ProcessState.UserTime() + demo.ProcessState.SystemTime()).Seconds(), "cpu-seconds")
				b.ReportMetric(peak/1e6, "peak-MB")
			}
		})
	}
}
