# uses: files/checksum
# inputs: @
# The arguments are a path, a checksum and a mode for each file. Prints the number of each that need not be sent, from 0.
number=0
while [ $# -gt 0 ]; do
	has_checksum "$1" "$2" && chmod "$3" "$1" && echo $number
	number=$((number + 1))
	shift 3
done
