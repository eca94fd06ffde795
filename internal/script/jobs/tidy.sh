# inputs: root keep restore_dir
# A hop's directory is renamed before it is removed, so that it never seems half done.
set -e
rm -rf "$root"/old-*
for hop in "$root"/v*; do
	case " $keep " in *" $hop "*) continue ;; esac
	[ ! -d "$hop" ] || mv "$hop" "$root/old-${hop##*/}"
done
rm -rf "$root"/old-* "$restore_dir"
rmdir "$root" 2>/dev/null || true
