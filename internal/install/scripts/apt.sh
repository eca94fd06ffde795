export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1

# A repository for one minor, at pkgs.k8s.io or a mirror of it. CRI-O's are laid out alike, and are not ours to move.
per_minor='(core|k8s|kube).*/v1\.[0-9]+/'
not_ours='^[[:space:]]*#|cri-o'

retarget() { sed -E -e "/$not_ours/b" -e "\@$per_minor@ s@/v1\.[0-9]+/@/v1.$1/@g"; }

# Prints the Kubernetes source alone, for minor $1.
source_for() {
	[ -f "$source_file" ] || fail "no apt source offers kubeadm"
	if ! grep -Ev "$not_ours" "$source_file" | grep -Eq "$per_minor"; then
		cat "$source_file"
	elif [ "${source_file##*.}" = sources ]; then
		awk -v RS= -v ORS='\n\n' '/(core|k8s|kube).*\/v1\.[0-9]+\// && !/cri-o/' "$source_file" | retarget "$1"
	else
		grep -Ev "$not_ours" "$source_file" | grep -E "$per_minor" | retarget "$1" | sort -u
	fi
}

# apt with a source list and cache of its own under $private. The node's own source stays on the old minor until its
# kubelet moves, so that a routine `apt upgrade` cannot put a kubelet ahead of the API server.
private_apt() {
	program=$1
	shift
	download "$program" -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$private/sources" \
		-o "Dir::State::Lists=$private/lists" -o "Dir::Cache=$private/cache" -o "Dir::Cache::Archives=$private/cache/archives" \
		-o DPkg::Lock::Timeout=600 -o Acquire::Languages=none -o Dpkg::Use-Pty=0 "$@"
}

# private_source DIRECTORY MINOR...
private_source() {
	private=$1
	shift
	mkdir -p "$private/lists/partial" "$private/cache/archives/partial"
	install -d -m 700 "$private/sources"
	for minor; do source_for "$minor" >"$private/sources/$minor.${source_file##*.}"; done
}

offers() {
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	chmod 755 "$scratch"
	[ "$(source_for 1)" != "$(source_for 2)" ] || last=$first
	private_source "$scratch" $(seq "$first" "$last")
	private_apt apt-get update -o Acquire::Retries=0 -o Acquire::http::Timeout=15 -o Acquire::https::Timeout=15 2>&1 |
		awk -v minor="$first" '/^Err:/ {
			if (match($2, /\/v1\.[0-9]+\//)) minor = substr($2, RSTART + 4, RLENGTH - 5)
			getline
			if ($1 != 404 && $1 != 403) print "fault", minor, $0
		}'
	private_apt apt-cache madison kubeadm | awk '{sub(/-[^-]*$/, "", $3); print "offer", $3}'
}

# Prints a package's full version. The revision differs from release to release.
full_version() {
	private_apt apt-cache madison "$1" | awk -v want="${version#v}-" 'index($3, want) == 1 {print $3; exit}' | grep . ||
		fail "the package source has no $1 ${version#v}"
}

# Prints NAME=VERSION for each package, but for one that is newer already, such as a kubectl from elsewhere.
wanted_packages() {
	for package in $packages; do
		full=$(full_version "$package") || exit
		dpkg --compare-versions "$(dpkg-query -W -f '${Version}' "$package")" gt "$full" || echo "$package=$full"
	done
}

apt_install() {
	private_apt apt-get install -y --reinstall --no-remove --no-install-recommends --ignore-hold \
		--allow-change-held-packages -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

minor_of_version() { echo "$version" | cut -d. -f2; }

fetch() {
	private_source "$dir/stage/apt" "$(minor_of_version)"
	private_apt apt-get update
	wanted=$(wanted_packages)
	apt_install --download-only -o Debug::NoLocking=true $wanted
	for program in kubeadm kubelet; do
		full=$(full_version $program)
		ls "$private/cache/archives/${program}_"*.deb >/dev/null 2>&1 ||
			(cd "$private/cache/archives" && private_apt apt-get download "$program=$full")
		dpkg-deb --fsys-tarfile "$private/cache/archives/${program}_"*.deb | tar -xO "./usr/bin/$program" >"$dir/stage/bin/$program"
	done
}

# apt refuses to work after an interrupted dpkg, whose journal is then left in this directory, and cannot reinstall a
# package that is only unpacked.
finish_dpkg() {
	waited=0
	while [ -n "$(find /var/lib/dpkg/updates -name '[0-9]*'; dpkg --audit 2>&1 || true)" ]; do
		said=$(dpkg --force-confdef --force-confold --configure -a 2>&1) && break
		case $said in *lock*) ;; *) echo "$said"; break ;; esac
		[ $((waited += 5)) -le 600 ] || fail "Could not get lock of dpkg"
		sleep 5
	done
}

# Installing a held package clears its hold. The list outlives a crash, and stays until the holds are back.
save_holds() {
	{ cat "$holds" 2>/dev/null || true; apt-mark showhold; } | grep -Ex 'kubeadm|kubelet|kubectl|cri-tools|kubernetes-cni' | sort -u >"$holds.new"
	flush
	mv "$holds.new" "$holds"
	flush
}

restore_holds() {
	[ ! -s "$holds" ] || apt-mark -o DPkg::Lock::Timeout=600 hold $(cat "$holds")
	flush
	rm -f "$holds"
}

install_programs() {
	private=$dir/stage/apt holds=${dir%/*}/holds
	wanted=$(wanted_packages)
	save_holds
	trap restore_holds EXIT
	finish_dpkg
	apt_install $wanted
	restore_holds
	trap - EXIT

	real=$(readlink -f "$source_file")
	cp -p "$real" "$real.dpkg-tmp" # a suffix that apt ignores
	retarget "$(minor_of_version)" <"$real" >"$real.dpkg-tmp"
	flush
	mv "$real.dpkg-tmp" "$real"
}
