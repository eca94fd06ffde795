# uses: lib/common lib/yum-family

# dnf 4 or 5 with repositories, cache, logs and locks of its own under $private.
private_manager() {
	case $(readlink -f "$(command -v dnf)") in
	*dnf5) set -- '--setopt=disable_excludes=*' "--setopt=system_cachedir=$private/cache" "$@" ;;
	*) set -- --disableexcludes=all "--setopt=persistdir=$private/state" "$@" ;;
	esac
	download dnf -y --noplugins "--setopt=reposdir=$private/repos" "--setopt=cachedir=$private/cache" "--setopt=logdir=$private/log" \
		--setopt=install_weak_deps=0 --setopt=keepcache=1 --setopt=timeout=15 "$@"
}

download_only() { private_manager "--setopt=destdir=$private/downloads" "$@" --downloadonly; }
