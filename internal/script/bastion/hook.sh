# Runs the hook whose text is on standard input, on the bastion and as kubehop's own user.
# The watcher of descriptor 3 ends the hook if kubehop dies, as a resume would start a second copy.
# The interpreter of a #! line reads the text from a pipe, so that a secret in it reaches no disk.
kubehop_hook=$(cat); exec </dev/null
( { read -r _ <&3 || kill -9 0; } >/dev/null 2>&1 & )
exec 3<&-
case $kubehop_hook in
'#!'*) set -f; printf '%s\n' "$kubehop_hook" | $(printf '%s\n' "$kubehop_hook" | sed -n '1s/^#!//p') /dev/fd/9 9<&0 </dev/null ;;
*) eval "$kubehop_hook" ;;
esac
