package install

import (
	"crypto/sha256"
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
)

// repairScript names the texts by their digests, as they may hold secrets and scripts are shown.
// The new text is delivered beside the script, as the job's input.
func repairScript(header variables, repair *cluster.Repair) string {
	header.set("path", repair.Path)
	switch repair.Kind {
	case cluster.WriteFile:
		header.set("before", fmt.Sprintf("%x", sha256.Sum256([]byte(repair.Before))))
		header.set("after", fmt.Sprintf("%x", sha256.Sum256([]byte(repair.After))))
		return render(header, "common", "write-file")
	case cluster.MoveAside:
		return render(header, "common", "move-aside")
	case cluster.RenewCertificates:
		return render(header, "common", "components", "renew-certificates")
	}
	return ""
}
