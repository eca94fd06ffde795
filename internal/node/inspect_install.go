package node

import (
	"cmp"
	"path"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

func readInstall(found records) cluster.Install {
	goNames := map[string]string{"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm"}
	method := cluster.Install{
		Method: cluster.Method(cmp.Or(found.word("method"), string(cluster.Binaries))),
		Arch:   cmp.Or(goNames[found.word("arch")], found.word("arch")),
	}
	for line := range strings.Lines(found["packages"]) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		version, held, _ := strings.Cut(rest, " ")
		if _, twice := method.Versions[name]; twice { // an interrupted rpm leaves the old version beside the new
			continue
		}
		if method.Versions == nil {
			method.Versions = map[string]string{}
		}
		method.Packages = append(method.Packages, name)
		method.Versions[name] = version
		if held != "" {
			method.Holds = append(method.Holds, name)
		}
	}
	if method.Method == cluster.Binaries {
		method.Dir = path.Dir(found.word("kubelet-path"))
	} else {
		method.SourceFile = found.word("source-file")
	}
	return method
}
