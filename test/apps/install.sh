#!/usr/bin/env bash
# Installs whichever of this folder's applications are missing: Celery and phpredis
# on the system, and under $QUOIT_PEERS the exporter, redis-py, and BullMQ with its ioredis.
# `make apps` runs it.
set -euo pipefail
peers="$(realpath -m "${QUOIT_PEERS:?run this through make apps}")"
cd "$(dirname "$0")"

# as_root runs a command with SYSTEMD_OFFLINE, under which no package can start a unit.
as_root() {
	local sudo=()
	[ "$(id -u)" = 0 ] || sudo=(sudo)
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 "$@"
}

updated=false
update_once() {
	$updated || as_root apt-get update -qq
	updated=true
}

install_system_packages() {
	local package missing=()
	for package in python3-celery python3-redis php-cli php-redis; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
	done
	command -v node >/dev/null || missing+=(nodejs)
	command -v npm >/dev/null || missing+=(npm)
	if [ ${#missing[@]} -gt 0 ]; then
		update_once
		# Recommendations could bring a broker with them.
		as_root apt-get install -qq --no-install-recommends "${missing[@]}"
	fi
}

# Installing the exporter's package would enable a service that listens on every address.
unpack_exporter() {
	local program=prometheus-redis-exporter dir="$peers/exporter"
	[ -x "$dir/$program" ] && return
	update_once
	rm -rf "$dir"
	mkdir -p "$dir"
	(cd "$dir" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" $program)
	dpkg-deb --extract "$dir"/*.deb "$dir/package"
	ln -s "package/usr/bin/$program" "$dir/$program"
}

install_bullmq() {
	local dir="$peers/bullmq"
	cmp -s testdata/bullmq/package-lock.json "$dir/installed.json" && return
	rm -rf "$dir"
	mkdir -p "$dir"
	cp testdata/bullmq/package{,-lock}.json "$dir"
	(cd "$dir" && npm ci --ignore-scripts --omit=optional --no-audit --no-fund)
	cp "$dir/package-lock.json" "$dir/installed.json"
}

# Debian's redis-py is too old for sharded pub/sub and transactions in a cluster. Without a
# Python of its own, the package lands at the top of its prefix, where Debian's can import it.
install_redis_py() {
	local version=7.4.0 dir="$peers/redis-py"
	[ -d "$dir/redis-$version.dist-info" ] && return
	rm -rf "$dir"
	micromamba create --yes --quiet --no-deps --prefix "$dir" --override-channels --channel conda-forge redis-py=$version
	PYTHONPATH="$dir" /usr/bin/python3 -c "import redis; assert redis.__version__ == '$version', redis.__file__"
}

install_system_packages
unpack_exporter
install_bullmq
install_redis_py
