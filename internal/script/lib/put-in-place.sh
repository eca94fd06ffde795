# uses: lib/common

# put_in_place FROM TO. A crash leaves the old file or the new, and a running program cannot be written to anyway.
put_in_place() {
	if ! { mkdir -p "${2%/*}" && cp -pP "$1" "$2.kubehop~" && same_label "$2" "$2.kubehop~" && flush_under "${2%/*}" && mv -T "$2.kubehop~" "$2"; }; then
		rm -f "$2.kubehop~"
		return 1
	fi
	! has restorecon || restorecon "$2" || true
}
