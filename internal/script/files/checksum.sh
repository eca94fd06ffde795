has_checksum() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]; }
