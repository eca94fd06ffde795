package backup

import (
	_ "embed"
	"io"
	"strings"
	"text/template"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
)

const byHandName = "RESTORE.md"

//go:embed byhand.md.tmpl
var byHandText string

var byHandTemplate = template.Must(template.New(byHandName).Funcs(template.FuncMap{
	"q": func(word string) string {
		return shellescape.Quote(cluster.Printable(strings.ReplaceAll(word, "\n", " ")))
	},
	"etcdOf": func(node cluster.SavedNode) string { return node.Images[cluster.EtcdPod] },
}).Parse(byHandText))

// byHand is what the page on restoring by hand is made from.
type byHand struct {
	// Saved names the files as they are in clear, and Stored as they lie in the backup.
	*cluster.Saved
	Stored           *cluster.Saved
	Peers            string
	Kubelets, Quorum []cluster.SavedNode
	Others           []cluster.SavedNode
	// Raises says whether every member's tools can raise the revision.
	Raises bool
}

func writeByHand(to io.Writer, stored *cluster.Saved) error {
	saved := withFiles(stored, withClearName)
	page := byHand{Saved: saved, Stored: stored, Peers: saved.Peers(), Raises: true}
	for _, member := range saved.Members {
		page.Raises = page.Raises && !member.Version.Less(cluster.VersionOf("3.5.10"))
	}
	for _, node := range saved.Nodes {
		if !node.Kubelet.IsZero() {
			page.Kubelets = append(page.Kubelets, node)
		}
		if node.HoldsQuorum() {
			page.Quorum = append(page.Quorum, node)
		} else {
			page.Others = append(page.Others, node)
		}
	}
	return byHandTemplate.Execute(to, page)
}
