package preflight

func apiChecks() group { return group{title: "Removed APIs"} }
