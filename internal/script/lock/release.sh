# uses: lock/record
# inputs: token
[ -d "$root" ] || exit 0
exec 9<"$root"
flock 9
! lock_has token "$token" || rm "$root/lock"
rmdir "$root" 2>/dev/null || true
