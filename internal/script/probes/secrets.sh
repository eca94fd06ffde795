# uses: probes/records
# Filters for put_file, which keep a file's secrets on the node.

only_certificates() { sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p'; }

# Replaces the keys, tokens and passwords in YAML or JSON, with a word that is valid base64 too.
# A long word on a line of its own is the rest of such a value, folded.
without_secrets() {
	field='(key-data|certificateKey|[Tt]oken|password|secret|value)["'\'']? *: *'
	value='"([^"\\]|\\.)*"|'\''[^'\'']*'\''|[^] "'\''{[|>&*,}][^,}"'\'']*'
	sed -E -e "s/($field)($value)/\\1REDACTED/g" -e 's/(--[a-z-]*(token|password|secret)=)[^] "'\'',]*/\1REDACTED/g' \
		-e '/^ +[A-Za-z0-9][A-Za-z0-9+/=._-]{15,}[[:space:]]*$/d'
}

# put_if_contains WORD NAME PATH: a YAML file without its secrets, unless it lacks the word and is thus of no use.
put_if_contains() {
	is_file "$3" || return 0
	grep -qF "$1" "$3" 2>/dev/null || [ $? != 1 ] || return 0
	put_file "$2" "$3" without_secrets
}
