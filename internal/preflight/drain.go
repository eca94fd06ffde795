package preflight

func drainChecks() group { return group{title: "Drains"} }
