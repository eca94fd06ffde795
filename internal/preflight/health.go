package preflight

func healthChecks() group { return group{title: "Health"} }
