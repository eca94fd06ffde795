# uses: lib/common lib/stage lib/components lib/apiserver lib/kubelet-health lib/kubelet-old
# inputs: version dir method bin_dir put_back_script

# The new program runs first without its packages. If it does not work, the package database, the holds and the package
# source have not changed, and are true again once the old program is back.

# The program is kept once a hop. The unit is kept at each attempt, as the operator may have corrected it since the last.
keep_old_kubelet() {
	echo "$kubelet" >"$kept/path"
	[ -e "$kept/kubelet" ] || [ ! -e "$kubelet" ] || replace_file "$kubelet" "$kept/kubelet"
	if [ ! -e "$kept/flags" ] && kubelet_listens; then
		note_unseen_pods
		kubelet_args >"$kept/flags"
	fi
	rm -rf "$kept/unit"
	mkdir "$kept/unit"
	files=$(unit_files)
	[ -n "$files" ] || fail "systemd names no unit file for the kubelet; see \`systemctl cat kubelet\`"
	for file in $files; do
		mkdir -p "$kept/unit${file%/*}"
		cp -p "$file" "$kept/unit$file"
	done
}

install_guard() {
	replace_file "${0%/*}/input" "$kept/input"
	printf %s "$put_back_script" >"$kept/put-back"
	start_guard 'Put the old kubelet back if kubehop did not see the new one work' "$(command -v flock) $kept/lock /bin/sh $kept/put-back"
}

unit_digest() {
	systemctl daemon-reload
	unit_files | xargs -r sha256sum
}

# give_up REASON
give_up() {
	echo "putting the old kubelet back"
	sh "$kept/put-back" || fail "kubelet $version $1, and the old one could not be brought back: this node has no working kubelet"
	if [ "$method" != binaries ] && installed_version kubelet | grep -q "^${version#v}-"; then
		echo "the packages are recorded as $version until a resume or a rollback installs them again"
	fi
	fail "kubelet $version $1, so it was taken out: $("$kubelet" --version | cut -d' ' -f2) is back"
}

[ ! -s /etc/kubernetes/manifests/kube-apiserver.yaml ] || need_pgrep
need_staged ""
kubelet=$(readlink -f "$bin_dir/kubelet")
install -d -m 700 "$kept"
exec 9>"$kept/lock"
flock 9
rm -f "$last_flags"
systemctl daemon-reload
[ -e "$kept/on-trial" ] || keep_old_kubelet
install_guard

echo "trying kubelet $version"
running=$(running_kubelet)
replace_file "$dir/stage/bin/kubelet" "$kubelet"
systemctl reset-failed kubelet 2>/dev/null || true
restart_kubelet "$running" || true # kubelet_works decides
kubelet_works 10 || give_up "$problem"
echo "kubelet $version runs"

proven_unit=$(unit_digest)

# In a condition, the shell would let every command of the install fail unnoticed.
set +e
(set -e; install_programs)
status=$?
set -e
flush

# The packages may have brought another unit, or stopped half-way. A kubelet that still works is not disturbed by going back.
start_kubelet
[ $status = 0 ] && [ "$(unit_digest)" = "$proven_unit" ] && seconds=2 || seconds=5
kubelet_works $seconds || give_up "$problem after the install"
remove_guard
[ $status = 0 ] || exit $status
echo "kubelet $version started"
