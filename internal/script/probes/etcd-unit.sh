# uses: probes/records
# A member of an external etcd. Its settings are read from its unit, so that they are known while it is down too.
unit=$(unit_property -p LoadState -p ExecStart -p Environment -p EnvironmentFiles -p FragmentPath -p DropInPaths etcd)
case $unit in *LoadState=loaded*)
	program=$(echo "$unit" | sed -n 's/^ExecStart=.*{ path=\([^ ;]*\).*/\1/p' | head -n 1)
	program=$(readlink -f "$program")
	files=$(echo "$unit" | sed -n -e 's/ (ignore_errors=[a-z]*)//g' -e 's/^EnvironmentFiles=//p')
	etcd_args=$(echo "$unit" | sed -n 's/^ExecStart=.*argv\[\]=\([^;]*\);.*/\1/p')
	config=$(echo "$etcd_args" | sed -n 's/.*--config-file[= ]\([^ ]*\).*/\1/p')
	echo "$etcd_args" | put etcd/args
	put_file etcd/config "$config"
	{ echo "$unit" | sed -n 's/^Environment=//p' | tr ' ' '\n'; for file in $files; do ! is_file "$file" || must cat "$file"; done; } |
		grep -E '^"?ETCD_(NAME|DATA_DIR|WAL_DIR|INITIAL_ADVERTISE_PEER_URLS|[A-Z_]*_FILE)=' | put etcd/environment
	echo $files $config $(echo "$unit" | sed -n -e 's/^FragmentPath=//p' -e 's/^DropInPaths=//p') | put etcd/files
	# A script may start a container, and must not be run.
	if [ "${program##*/}" = etcd ] && [ "$(head -c 2 "$program")" != '#!' ]; then
		echo "$program" | put etcd/program
		"$program" --version 2>/dev/null | sed -n 's/^etcd Version: //p' | put etcd/version
		! { dpkg-query -S "$program" || rpm -qf "$program"; } >/dev/null 2>&1 || put etcd/packaged </dev/null
	fi
	;;
esac
