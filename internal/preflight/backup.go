package preflight

func backupChecks() group {
	return group{title: "Backups", checks: []check{backupSpace()}}
}
