# uses: lib/packages
# inputs: source_file key keyring

# apt's sources, in one line or as deb822 stanzas, and their keyrings.

deb822() { [ "${1##*.}" = sources ]; }

# Prints the entries of the source file that match $1.
entries() {
	if deb822 "$source_file"; then
		grep -v '^#' "$source_file" | pattern=$1 awk -v RS= -v ORS='\n\n' '$0 ~ ENVIRON["pattern"] && !/cri-o|Enabled: *no/'
	else
		grep -Ev "$not_ours" "$source_file" | grep -E "$1" | retarget 0 | sort -u
	fi
}

own_source() {
	for pattern in "$per_minor" 'kubernetes|k8s'; do
		[ -z "$(entries "$pattern")" ] || { entries "$pattern"; return; }
	done
}

moved_source() {
	if deb822 "$source_file"; then
		printf '%s\n' 'Types: deb' "URIs: $(moved_url "$1" deb)" 'Suites: /' "Signed-By: $keyring"
	else
		echo "deb [signed-by=$keyring] $(moved_url "$1" deb) /"
	fi
}

# Comments out the legacy entries of text in the format of file $1.
without_legacy() {
	if deb822 "$1"; then
		legacy=$legacy awk -v RS= '
			{ live = "\n" $0; gsub(/\n#[^\n]*/, "", live) }
			live ~ ENVIRON["legacy"] { gsub(/\n/, "\n# "); $0 = "# " $0 }
			{ print (NR > 1 ? "\n" : "") $0 }'
	else
		legacy=$legacy awk '!/^[ \t]*#/ && $0 ~ ENVIRON["legacy"] { $0 = "# " $0 } 1'
	fi
}

with_moved_source() {
	without_legacy "$source_file" | retarget "$(minor_of_version)"
	[ -z "$(entries "$per_minor")" ] || return 0
	! deb822 "$source_file" || echo
	moved_source "$(minor_of_version)"
}

move_source() {
	rewrite "$source_file" with_moved_source
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
		! grep -Eqs "^[^#]*($legacy)" "$file" || rewrite "$file" without_legacy "$file"
	done
}

trusted_keys() {
	named=$(own_source | sed -n -e 's/.*signed-by=\([^] ,]*\).*/\1/p' -e 's/^Signed-By: *\([^ ,]*\).*/\1/p' | head -n 1)
	case $kind in closed | legacy) named=$keyring ;; esac # the one that the moved source will name
	if [ -n "$named" ]; then
		case $named in /*) echo "keyring $(cat "$named" 2>/dev/null | encoded) $named" ;; esac
	elif ! own_source | grep -q ^Signed-By:; then
		for file in /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/*; do
			case ${file##*/} in debian-* | ubuntu-*) continue ;; esac
			[ ! -f "$file" ] || echo "shared $(encoded <"$file") $file"
		done
	fi
}

key_url() { source_for "$1" | grep -Eo '(https?|file):/[^ ]*' | head -n 1 | sed 's|/*$|/Release.key|'; }

# apt's own downloader knows its proxies and logins, but takes URLs only as arguments.
get_keys() {
	list=$(cat)
	case $list in *@*) echo "$list" | curl_each; return ;; esac
	set --
	while read -r url file; do set -- "$@" "$url" "$file" ""; done <<LIST
$list
LIST
	timeout 20 /usr/lib/apt/apt-helper -o Acquire::Retries=0 download-file "$@"
}

# $key also holds the other keys that the keyring had.
trust_key() {
	mkdir -p "${keyring%/*}"
	[ -e "$keyring" ] || install -m 644 /dev/null "$keyring"
	rewrite "$keyring" key_as_stored
}

key_as_stored() {
	case $keyring in
	*.asc) echo "$key" ;;
	*) echo "$key" | sed -e '1,/^$/d' -e '/^[=-]/d' | base64 -d ;;
	esac
}
