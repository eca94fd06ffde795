# inputs: root lock_seconds
# A record's age is measured by the node's own clock, so bastions need not agree on the time.
lock_is_live() { [ -s "$root/lock" ] && [ $(($(date +%s) - $(stat -c %Y "$root/lock"))) -lt "$lock_seconds" ]; }
lock_has() { grep -qF "\"$1\":\"$2\"" "$root/lock" 2>/dev/null; }
