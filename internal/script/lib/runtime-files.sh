# uses: lib/common lib/put-in-place
# inputs: runtime_unit

drop_ins=/etc/systemd/system/$runtime_unit.service.d

is_there() { [ -f "$1" ] || [ -L "$1" ]; }

same_file() {
	if [ -L "$1" ] || [ -L "$2" ]; then [ "$(readlink "$1")" = "$(readlink "$2")" ]; else cmp -s "$1" "$2"; fi
}

# keep_files DIRECTORY copies the files that standard input names, and what those that are links lead to. It also notes
# the ones that do not exist.
keep_files() {
	while read -r file; do
		[ ! -d "$file" ] || continue
		echo "$file"
		[ ! -L "$file" ] || [ ! -f "$file" ] || readlink -f "$file"
	done | sort -u >"$1/list"
	while read -r file; do
		is_there "$file" || continue
		mkdir -p "$1/files${file%/*}"
		cp -pP "$file" "$1/files$file"
	done <"$1/list"
}

# bring_back DIRECTORY PATTERN makes the kept files whose paths match what they were. One failure does not stop the rest.
bring_back() {
	grep -E "$2" "$1/list" | {
		failed=0
		while read -r file; do
			if ! is_there "$1/files$file"; then
				rm -f "$file" || failed=1
			elif ! same_file "$1/files$file" "$file"; then
				# The disk may have no room for both.
				put_in_place "$1/files$file" "$file" || { rm -f "$file" && put_in_place "$1/files$file" "$file"; } || failed=1
			fi
		done
		return $failed
	}
}
