# uses: files/checksum
# inputs: path sha256 mode
# Stores standard input. The temporary name is this shell's own, as the receiver of a lost connection may live on.
set -eu
mkdir -p "$(dirname "$path")"
rm -f "$path".part-*
part=$path.part-$$
trap 'rm -f "$part"' EXIT
(umask 077; cat >"$part")
has_checksum "$part" "$sha256" || { echo "what arrived does not match its checksum" >&2; exit 1; }
chmod "$mode" "$part"
sync "$part"
mv -fT "$part" "$path"
sync "$(dirname "$path")"
