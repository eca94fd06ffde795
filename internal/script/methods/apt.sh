# uses: lib/common lib/packages lib/apt-source
# inputs: dir exact source_file key

export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1

# apt with a source list and cache of its own under $private.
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

list_offers() {
	private_source "$scratch" $(seq "$first" "$last")
	if [ -n "$key" ]; then
		echo "$key" >"$scratch/key.asc"
		sed -i -E -e 's/signed-by=[^] ]*//' -e 's/^([[:space:]]*deb) +([^[ ])/\1 [] \2/' -e "s|^([[:space:]]*deb) +\[|\1 [signed-by=$scratch/key.asc |" \
			-e '/^Signed-By:/d' -e "s|^URIs:|Signed-By: $scratch/key.asc\n&|" "$scratch"/sources/*
	fi
	private_apt apt-get update -o Acquire::Retries=0 -o Acquire::http::Timeout=15 -o Acquire::https::Timeout=15 2>&1 |
		awk -v minor="$first" '/^Err:/ {
			if (match($2, /\/v1\.[0-9]+\//)) minor = substr($2, RSTART + 4, RLENGTH - 5)
			getline
			if ($1 != 404 && $1 != 403) print "fault", minor, $0
		}'
	available kubeadm | sed -e 's/-[^-]*$//' -e 's/^/offer /'
}

available() { private_apt apt-cache madison "$1" | awk '{print $3}'; }
installed_version() { dpkg-query -W -f '${Version}' "$1" 2>/dev/null || true; }
newer() { dpkg --compare-versions "$1" gt "$2"; }

apt_install() {
	private_apt apt-get install -y --reinstall --no-remove --no-install-recommends --ignore-hold ${exact:+--allow-downgrades} \
		--allow-change-held-packages -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

# It takes no lock, as the hop before may be installing.
fetch() {
	private_source "$dir/stage/apt" $(wanted_minors)
	private_apt apt-get update || [ -n "$exact" ] # which may name a minor that has no repository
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
		output=$(dpkg --force-confdef --force-confold --configure -a 2>&1) && break
		case $output in *lock*) ;; *) echo "$output"; break ;; esac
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
	retarget_own_source
}
