# uses: lib/common method
# inputs: key fingerprint

# With no fingerprint, every key that rpm has would match the one to replace.
[ -n "$key" ] && [ -n "$fingerprint" ] || fail 'the step names no key or repository'
trust_key
echo "trusting the repository key $fingerprint"
