# uses: lib/rpm-source lib/rpm

# What dnf and yum share. Each defines private_manager and download_only.

private_source() {
	private=$1
	shift
	write_repositories "$private/repos" "$@"
}

# A line that is too long is folded, so the listing is read as words.
listed() {
	private_manager list --showduplicates "$1" | tr -s ' \t' '\n' | awk -v name="$1." '
		index(package, name) == 1 && package !~ /\.src$/ && /^kubehop-/ { sub(/^0:/, "", version); print version }
		{ package = version; version = $0 }' | sort -urV
}

list_kubeadm() { listed kubeadm; }
available() { listed "$1" 2>/dev/null; }

get_packages() {
	for action in install reinstall downgrade; do
		names=""
		for package; do
			have=$(installed_version "${package%=*}") needs=install
			[ "$have" != "${package#*=}" ] || needs=reinstall
			! newer "$have" "${package#*=}" || needs=downgrade
			[ $needs != $action ] || names="$names ${package%=*}-${package#*=}"
		done
		[ -z "$names" ] || { download_only $action $names; collect; }
	done
}
