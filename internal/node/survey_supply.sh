# Set by the caller: etc, runtime, take_proxies. Asks registries and the binary source without downloading anything.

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

# ask_binaries URL...
ask_binaries() (
	[ ! -r "$etc/environment" ] || take_proxies <"$etc/environment"
	statuses "$@" | put binaries
)

# Prints the URLs that containerd tries for registry $1.
endpoints() {
	hosts=$(sed -n "s/^[[:space:]]*config_path *= *[\"']\([^\"':]*\).*/\1/p" "$etc/containerd/config.toml" | grep . | head -n 1)
	hosts=${hosts:-$etc/containerd/certs.d}
	{
		sed -n -e "s/^[[:space:]]*\[host\.[\"']\([^\"']*\).*/\1/p" -e "s/^server *= *[\"']\([^\"']*\).*/\1/p" \
			"$hosts/$1/hosts.toml" "$hosts/_default/hosts.toml"
		tr "'" '"' <"$etc/containerd/config.toml" |
			awk -v own="mirrors.\"$1\"" '/^[[:space:]]*#/ {next} /^[[:space:]]*\[/ {on = index($0, own) || index($0, "mirrors.\"*\""); next} on' |
			grep -o '"[^"]*"' | tr -d '"'
		[ "$1" = docker.io ] && echo registry-1.docker.io || echo "$1"
	} | sed -e '/:\/\//! s|^|https://|' -e 's|/*$||' -e '/\/v2\(\/\|$\)/! s|$|/v2|' | awk '!seen[$0]++'
}

# anonymously URL REPOSITORY: asks again with the token that the registry hands to anyone.
anonymously() {
	challenge=$(curl -gsIL --max-time 3 "$1" | grep -i '^www-authenticate: *bearer' | tail -n 1)
	realm=$(echo "$challenge" | sed -n 's/.*realm="\(http[^"]*\)".*/\1/p')
	service=$(echo "$challenge" | sed -n 's/.*service="\([^"]*\)".*/\1/p')
	token=$([ -z "$realm" ] || curl -gfsG --max-time 3 --data-urlencode "service=$service" --data-urlencode "scope=repository:$2:pull" "$realm" |
		sed -n 's/.*"\(access_\)\{0,1\}token": *"\([A-Za-z0-9._~+/=-]*\)".*/\2/p' | head -n 1)
	if [ -n "$token" ]; then statuses "$1"; else echo 401; fi
}

# Sets present to the names of the images on the node, and takes on the runtime's proxy.
prepare_images() {
	if listing=$(timeout 5 ctr -n k8s.io images ls -q) && [ "$runtime" = containerd ]; then
		present=$listing
	elif listing=$(timeout 5 crictl images); then
		present=$(echo "$listing" | awk '{print $1 ":" $2}')
	else
		present=""
		put unlisted </dev/null
	fi
	[ "$runtime" = containerd ] || ! grep -rqsE '^[^#]*(mirror|location)' "$etc/containers/registries.conf" "$etc/containers/registries.conf.d" \
		"$etc/docker/daemon.json" || put other-mirrors </dev/null
	pid=$(systemctl show -p MainPID "$(echo "$runtime" | tr -d -)" | cut -d= -f2)
	take_proxies <<ENVIRONMENT
$(tr '\0' '\n' <"/proc/${pid:-0}/environ")
ENVIRONMENT
}

# ask_registry REGISTRY REPOSITORY:TAG...: records, for each image, "present" or the status that each endpoint gave.
ask_registry() {
	registry=$1
	shift
	wanted=""
	{
		for name; do
			if echo "$present" | grep -qxF "$registry/$name"; then echo "$name present"; else wanted="$wanted $name"; fi
		done
		for base in $(endpoints "$registry"); do
			[ -n "$wanted" ] || break
			url() { echo "$base/${1%:*}/manifests/${1##*:}?ns=$registry"; }
			set -- $(statuses $(for name in $wanted; do url "$name"; done))
			left=""
			for name in $wanted; do
				status=${1:-000}
				[ $# -eq 0 ] || shift
				[ "$status" != 401 ] || status=$(anonymously "$(url "$name")" "${name%:*}")
				echo "$name $status"
				[ "$status" = 200 ] || left="$left $name"
			done
			wanted=$left
		done
	} | put "images/$registry"
}

set -f
exec 2>/dev/null
