package script

import "github.com/kubehop/kubehop/internal/cluster"

// SandboxWork is the directory in memory that only the processes of a rehearsal's sandbox see. The script rehearsal/place has it too.
const SandboxWork = "/run/kubehop-rehearsal/work"

// ForRehearsal returns a file of the directory rehearsal. It takes the inputs that it declares from the step, and from more.
func ForRehearsal(name string, step cluster.Step, more ...Input) string {
	return renderStep("rehearsal/"+name, step, append(more, Text("root", Root), Number("lock_seconds", int(cluster.LockLifetime.Seconds())))...)
}

// SettingsInput returns the file that lib/settings reads, for a script that is no job.
func SettingsInput(host *cluster.Host, more ...Input) string {
	return JobInput(cluster.Step{Kind: cluster.StepStage, Install: cluster.Install{Method: cluster.Binaries}}, host, more...)
}
