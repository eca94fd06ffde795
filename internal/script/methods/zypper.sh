# uses: lib/common lib/rpm-source lib/rpm

# zypper in a root of its own, which has neither the node's package locks nor its lock file. Even a refresh may write keys
# to the rpm database, so that is its own too.
private_zypper() { ZYPP_LOGFILE=$private/log download zypper --non-interactive --root "$private/root" "$@"; }

private_source() {
	private=$1
	shift
	write_repositories "$private/root/etc/zypp/repos.d" "$@"
	sed -i '/^gpgkey=/d' "$repositories"/*.repo
	for shared in credentials.d vars.d; do
		[ ! -d /etc/zypp/$shared ] || ln -s /etc/zypp/$shared "$private/root/etc/zypp"
	done
	[ ! -s "$private/key.asc" ] || rpm --root "$private/root" --import "$private/key.asc"
}

list_kubeadm() {
	private_zypper refresh >"$private/refresh" 2>&1 || awk '
		match($0, /^Repository .kubehop-[0-9]+. is invalid/) { repository = $2 }
		/^Skipping/ { repository = "" }
		repository != "" && /^ - / { print repository, $0 }' "$private/refresh" >&2
	available kubeadm
}

available() {
	private_zypper --no-refresh search --details --match-exact --type package "$1" 2>/dev/null |
		awk -F ' *[|] *' '$6 ~ /^kubehop-/ {print $4}' | sort -urV
}

get_packages() {
	private_zypper --no-refresh download "$@"
	collect
	for name in $(unmet $(staged_files)); do
		[ -n "$(available "$name")" ] || fail "Unmet dependencies: $name"
		private_zypper --no-refresh download "$name"
	done
}
