# uses: rehearsal/place lib/trial
# inputs: @

# Copies what a control plane's pods mount. The arguments are a name and a path for each. Mounting it would also share its
# sockets, which work across networks: a KMS plugin's, or one that tunnels to the cluster. Each path gets a directory of its own,
# so that no link in one is followed on the way to another. Logs and files over 4 MiB are no settings.
show_repaired
rm -rf $work/files
mkdir $work/files
while [ $# -gt 0 ]; do
	if [ -f "$2" ]; then
		: >"$work/files/$1"
		find -L "$2" -size -4097k -exec cp -Lp {} "$work/files/$1" \;
	elif [ -d "$2" ]; then
		mkdir "$work/files/$1"
		(cd "$2" && find . -xdev \( -type d -o -type l -o -type f -size -4097k ! -name '*.log' ! -name '*.log.gz' \) -print0) >$work/list
		tar -cf $work/part -C "$2" --null --no-recursion -T $work/list || [ $? = 1 ] # a file has changed meanwhile
		tar -xpf $work/part -C "$work/files/$1"
		rm $work/part
	fi
	shift 2
done
