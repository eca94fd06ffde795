package preflight

func addonChecks() group { return group{title: "Add-ons"} }
