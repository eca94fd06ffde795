# shellcheck disable=SC3025 # bash runs this, and has /dev/tcp
exec 3<>"/dev/tcp/$1/$2" || exit
exec 2>/dev/null; printf %s "$3"
cat <&3 &
# The shell gives up its own output, so that the client sees the end of it when the peer hangs up.
exec >/dev/null; cat >&3; kill $!
