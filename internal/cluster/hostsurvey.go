package cluster

// HostSurvey is what the checks need from a host beyond Host.
type HostSurvey struct{}
