# uses: lib/common probes/http
# inputs: @
download statuses "$@" | put binaries
