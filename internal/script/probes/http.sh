# uses: probes/records
# Asks web servers without downloading anything.
set -f
exec 2>/dev/null

# statuses URL...: prints the HTTP status of each, over one connection, until one cannot be reached.
# A URL may hold a password, so it stays off the command line.
statuses() {
	{
		[ -z "${token:-}" ] || printf 'header = "Authorization: Bearer %s"\n' "$token"
		printf '%s\n' "$@" | sed -e 's/["\\]/\\&/g' -e 's/.*/url = "&"\noutput = "\/dev\/null"/'
	} | curl -gsIL -K - --fail-early --connect-timeout 2 --max-time 4 -w '%{http_code}\n' -H "Accept: $media_types"
}
media_types=application/vnd.oci.image.index.v1+json,application/vnd.oci.image.manifest.v1+json
media_types="$media_types,application/vnd.docker.distribution.manifest.list.v2+json,application/vnd.docker.distribution.manifest.v2+json,*/*"
