# uses: lib/common
# inputs: dir binary_source arch etcd_version

name=etcd-$etcd_version-linux-$arch
staged=$dir/etcd/$etcd_version

# Fetches the release, unless it is here and whole: a power cut may have truncated it.
need_etcd() {
	sha256sum -c --status "$staged.sha256" 2>/dev/null && return
	rm -rf "$staged" "$staged.sha256"
	mkdir -p "$staged"
	archive=$dir/bundle/$name.tar.gz
	if [ -n "$binary_source" ]; then
		archive=$staged/$name.tar.gz
		echo "downloading etcd $etcd_version"
		get_url --retry 3 -o "$archive" "$binary_source/$etcd_version/$name.tar.gz" || fail "the binary source has no etcd $etcd_version"
		get_url --retry 3 "$binary_source/$etcd_version/SHA256SUMS" | grep " $name.tar.gz\$" | (cd "$staged" && sha256sum -c --quiet) ||
			fail "etcd $etcd_version does not match its checksum"
	fi
	tar -xzf "$archive" -C "$staged" --no-same-owner --strip-components=1
	rm -f "$staged/$name.tar.gz"
	"$staged/etcd" --version | grep -qx "etcd Version: ${etcd_version#v}" || fail "the staged etcd is not $etcd_version"
	sha256sum "$staged"/etcd* >"$staged.new"
	flush
	mv "$staged.new" "$staged.sha256"
}
