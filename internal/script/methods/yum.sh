# uses: lib/common lib/yum-family

# yum 3 with repositories and a cache of its own under $private. It has one lock, for which every run waits.
private_manager() {
	download yum -y --noplugins --disableexcludes=all "--setopt=reposdir=$private/repos" "--setopt=cachedir=$private/cache" \
		"--setopt=persistdir=$private/state" "--setopt=logfile=$private/log" --setopt=keepcache=1 --setopt=timeout=15 "$@"
}

download_only() { private_manager "$@" --downloadonly "--downloaddir=$private/downloads"; }
