# uses: rehearsal/place
# inputs: name

# Replaces a directory of the sandbox with the archive on standard input.
rm -rf "${work:?}/$name"
mkdir -p "$work/$name"
tar -xpf - -C "$work/$name"
