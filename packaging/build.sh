#!/bin/sh
# Builds a static binary, a .deb, an .rpm and a tarball for each architecture.
#
#   packaging/build.sh [ARCH...]    default: amd64 arm64
#
# DIST is the folder for the results, by default dist. VERSION overrides the
# packages' version, which is otherwise the one that Go stamps from git.
set -eu
umask 022
dist=$(realpath -m "${DIST:-$(dirname "$0")/../dist}")
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- amd64 arm64
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
mkdir -p "$dist"

export CGO_ENABLED=0
# One commit gives the same files, whenever it is built.
export SOURCE_DATE_EPOCH="${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}"

build() { go build -buildvcs=auto -trimpath -ldflags '-s -w' -o "$1" .; }

# put writes standard input to a path under the root.
put() { install -D -m "${2:-0644}" /dev/stdin "$root/$1"; }

notices() {
	GOOS=linux go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' . | sort -u |
		while read -r module version dir; do
			printf '\n==== %s %s\n\n' "$module" "$version"
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' \) | sort | xargs -r cat
		done
}

# stage_common lays out all that is the same for every architecture.
stage_common() {
	put etc/swimd/swimd.toml <packaging/swimd.toml
	for unit in systemd/*.service systemd/*.socket; do put "usr/lib/systemd/system/${unit##*/}" <"$unit"; done
	put usr/lib/sysusers.d/swimd.conf <systemd/swimd.sysusers
	put usr/libexec/swimd/resolved-link 0755 <systemd/resolved-link
	put usr/share/swimd/alerts.yml <packaging/alerts.yml
	notices | gzip -9n | put usr/share/swimd/third-party-notices.gz
	find docs -type f | while read -r page; do put "usr/share/doc/swimd/${page#docs/}" <"$page"; done
	"$work/swimd" manpage >"$work/out" && gzip -9n <"$work/out" | put usr/share/man/man1/swimd.1.gz
	"$work/swimd" completion bash | put usr/share/bash-completion/completions/swimd
	"$work/swimd" completion zsh | put usr/share/zsh/site-functions/_swimd
	"$work/swimd" completion fish | put usr/share/fish/vendor_completions.d/swimd.fish

	printf 'swimd (%s) unstable; urgency=medium\n\n  * Packaged from https://github.com/swimd/swimd.\n\n -- %s  %s\n' \
		"$VERSION" "$(sed -n 's/^maintainer: //p' packaging/nfpm.yaml)" "$(date -uR -d "@$SOURCE_DATE_EPOCH")" | gzip -9n >"$work/changelog.gz"
	cp -R --no-preserve=mode packaging LICENSE "$work"
}

nfpm=$(go -C packaging/tools tool -n nfpm)
build "$work/swimd"
stamped=$("$work/swimd" version | cut -d ' ' -f 2)
# To dpkg and rpm, "~" marks a version that comes before its release, and "-" is taken.
VERSION=${VERSION:-$(echo "$stamped" | sed 's/^(devel)$/0.0.0~devel/; s/^v//; s/-/~/; s/-/./g')}
export VERSION
stage_common

for GOARCH; do
	export GOARCH GOOS=linux
	name=swimd_${VERSION}_linux_$GOARCH
	cp "$work/swimd" "$dist/$name" # which spares this machine's architecture a second link
	build "$dist/$name"
	put usr/bin/swimd 0755 <"$dist/$name"
	for format in deb rpm; do
		(cd "$work" && "$nfpm" package --config packaging/nfpm.yaml --packager "$format" --target "$dist/")
	done
	tar -czf "$dist/$name.tar.gz" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
		--transform "s,^,$name/," -C "$work" LICENSE -C "$root" etc usr
done
(cd "$dist" && sha256sum swimd[_-]"$VERSION"[_-]* >SHA256SUMS)
