# uses: probes/secrets
# inputs: @
# Sends the TOML files that match the arguments, which are patterns.
(
	IFS='
'
	for pattern; do
		for file in $pattern; do put_file "containerd/$file" "$file" without_logins; done
	done
)
