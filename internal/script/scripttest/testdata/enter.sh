# Runs /job/script with $1 as the root directory. It is the first process of new user, mount, process and network namespaces.
set -eu
root=$1
[ $$ = 1 ] && [ -f "$root/job/script" ] || exit 1
mount --make-rprivate /

read_only() {
	[ -e "$1" ] || return 0
	mount --bind "$1" "$root$2"
	mount -o remount,bind,ro "$root$2"
}
read_only /usr /host/usr
read_only /lib /lib
read_only /lib64 /lib64
read_only /dev/null /dev/null

# Without capabilities the script can neither mount nor leave its root. It is not the first process, which ignores signals.
exec chroot "$root" /bin/setpriv --bounding-set=-all --inh-caps=-all --no-new-privs \
	/bin/sh -c 'cd /job && : >/.entered && sh ./script; exit $?'
