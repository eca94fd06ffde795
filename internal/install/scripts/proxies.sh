# Prints NAME=VALUE for each proxy variable in a manifest. YAML folds a long value at its spaces.
proxies_in() {
	awk '
		{ match($0, /^ */); depth = RLENGTH }
		line != "" && depth > valueDepth { sub(/^ */, " "); line = line $0; next }
		line != "" { print line; line = "" }
		name != "" && sub(/^ *value: */, "") { line = name "=" $0; valueDepth = depth }
		{ name = $2 == "name:" && tolower($3) ~ /_proxy$/ ? $3 : "" }
		END { if (line != "") print line }' "$1"
}
