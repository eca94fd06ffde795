package config

import "github.com/kubehop/kubehop/internal/cluster"

func readBackup(s section) cluster.BackupSettings {
	s.allow()
	return cluster.BackupSettings{}
}
