# uses: rehearsal/place lib/components
# inputs: word

# Gives rehearsal/serve the word api or stop.
: >"$work/copy/$word"
[ "$word" = stop ] || exit 0
within 60 test -e $work/copy/ended || fail "the copy has not stopped within a minute"
rm -rf $work/copy
