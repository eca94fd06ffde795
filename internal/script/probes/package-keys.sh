# uses: method
# inputs: @

served_keys "$@"
