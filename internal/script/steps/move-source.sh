# uses: lib/common method
# inputs: source_file move_to

[ -n "$move_to" ] || fail 'the step names no key or repository'
move_source
echo "$source_file names $move_to"
