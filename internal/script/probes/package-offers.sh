# uses: method
# inputs: @

offers "$@"
