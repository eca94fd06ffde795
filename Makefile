.PHONY: build test check generate tables lab lab-status snapshot extras clean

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
	go test ./test/record -run ClustersPage -update-clusters

tables: ## compare the tables with real programs; RELEASE names their directories, see CONTRIBUTING.md
	@test -n '$(RELEASE)' || { echo 'name the directories of the programs: make tables RELEASE="DIR..."' >&2; exit 2; }
	RELEASE='$(abspath $(RELEASE))' go test -count 1 -timeout 1h ./internal/tablecheck

lab: ## the scenarios on real clusters that are due; RUN=TestPatchHop chooses some, and AGAIN=1 also runs those that have passed
	go test -tags lab -count 1 -timeout 12h -v ./test -run '$(RUN)' -record $(if $(AGAIN),-again)

lab-status: ## which scenarios have yet to pass on this source
	@go run ./test/status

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
