# uses: lib/common
# inputs: reason

fail "$reason"
