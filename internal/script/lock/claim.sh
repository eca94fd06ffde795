# uses: lock/record
# inputs: token state_dir take_over record
set -e
# shellcheck disable=SC2174 # /var/lib exists, so the mode reaches every new directory
mkdir -p -m 755 "$root"
exec 9<"$root"
flock 9
if ! lock_is_live || lock_has token "$token" || { $take_over && lock_has stateDir "$state_dir"; }; then
	printf '%s\n' "$record" >"$root/lock.new"
	mv "$root/lock.new" "$root/lock"
fi
cat "$root/lock"
