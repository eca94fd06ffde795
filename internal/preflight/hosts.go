package preflight

func hostChecks() []group { return nil }
