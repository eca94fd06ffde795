.PHONY: build test check generate lab snapshot extras clean

# The tag leaves out kustomize's support for Go plugins, which kubehop never loads; see cmd/kubehop/linkflags.go.
build: ## the binary, as ./kubehop
	go build -tags kustomize_disable_go_plugin_support -ldflags='-s -w' ./cmd/kubehop

test: ## needs no root and no network
	go test ./...

check: ## all that CI runs; as root on Debian or Ubuntu
	.ci/run

generate: ## the pages that are made from the code
	go test ./cmd/kubehop -run CommandsPage -update-commands
	go test ./internal/preflight -run FindingsPage -update-findings

lab: ## scenarios on real clusters; RUN=TestPatchHop chooses some
	go test -tags lab -timeout 5h -v ./test -run '$(RUN)'

snapshot: ## archives and packages in dist/
	goreleaser release --snapshot --clean

extras: ## completions and man pages in extras/, which a release packs
	rm -rf extras && mkdir extras
	CGO_ENABLED=0 go build -trimpath -o extras/kubehop ./cmd/kubehop
	for shell in bash zsh fish; do extras/kubehop completion $$shell >extras/kubehop.$$shell; done
	extras/kubehop man extras/man
	gzip -9n extras/man/*.1
	rm extras/kubehop

clean:
	rm -rf kubehop dist extras
