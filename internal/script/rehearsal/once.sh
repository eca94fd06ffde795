# uses: lib/trial-control-plane
# inputs: name seconds words other_words

# Runs a program to its end. The other words, if there are any, are for an image that lacks it.
run_once() {
	start_program "$name" "$1"
	within "$seconds" ended "$name" || { echo "$name has not ended within $seconds seconds"; return 1; }
	[ "$(cat "$scratch/$name/exit")" != 127 ] || [ -z "$2" ] || return 127
	[ "$(cat "$scratch/$name/exit")" = 0 ] || still_runs "$name"
}
first() { run_once "$words" "$other_words"; }
second() { run_once "$other_words" ""; }
run_if_isolated "$@"

said=$(isolated first) && status=0 || status=$?
close_images
[ $status != 127 ] || { said=$(isolated second) && status=0 || status=$?; }
close_images
[ $status = 0 ] || [ -z "$said" ] || fail "the target rejects a setting: $said"
exit $status
