package preflight

import "github.com/kubehop/kubehop/internal/cluster"

// Repairs returns the changes that the options ask for and that are due before the hop, one for each file or ConfigMap.
func Repairs(in Input, hop cluster.Hop) []cluster.Repair { return nil }
