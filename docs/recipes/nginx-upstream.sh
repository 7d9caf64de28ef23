#!/bin/sh
# A handler for `swimd watch --service NAME --list`.
# Usage: nginx-upstream.sh UPSTREAM FILE RELOAD-COMMAND...
set -eu
upstream=$1 file=$2
shift 2

# nginx refuses an empty upstream, and a weight of 0.
jq -r --arg upstream "$upstream" '
	def host: if contains(":") then "[\(.)]" else . end;
	[.instances[] | select(.weight > 0) | "    server \(.address | host):\(.port) weight=\(.weight);"]
	| "upstream \($upstream) {", (.[0] // "    server 127.0.0.1:1 down;"), .[1:][], "}"
' >"$file.new"
mv "$file.new" "$file"
exec "$@"
