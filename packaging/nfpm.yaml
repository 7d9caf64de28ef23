# build.sh runs nfpm in a folder that holds root/, the files to install, and packaging/.
name: swimd
arch: ${GOARCH}
version: ${VERSION}
version_schema: none
section: net
priority: optional
maintainer: swimd maintainers <swimd@users.noreply.github.com>
homepage: https://github.com/swimd/swimd
license: Apache-2.0
description: |
  cluster membership and service discovery over DNS and HTTP
  swimd runs beside the services of each host. It finds the other members of
  its cluster by gossip, notices when they fail, and answers for their services
  with DNS SRV records and an HTTP feed.
recommends: [iproute2]
contents:
  - { src: root/usr/bin/swimd, dst: /usr/bin/swimd }
  - { src: root/usr/libexec/swimd, dst: /usr/libexec/swimd, type: tree }
  - { src: root/usr/lib/sysusers.d/*, dst: /usr/lib/sysusers.d/ }
  - { src: root/usr/share/swimd, dst: /usr/share/swimd, type: tree }
  - { src: root/usr/share/doc/swimd, dst: /usr/share/doc/swimd, type: tree }
  - { src: root/usr/share/man/man1/*, dst: /usr/share/man/man1/ }
  - { src: root/usr/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/ }
  - { src: root/usr/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/ }
  - { src: root/etc/swimd/swimd.toml, dst: /etc/swimd/swimd.toml, type: config|noreplace }
  - { dst: /etc/swimd/conf.d, type: dir }

  - { packager: deb, src: root/usr/lib/systemd/system/*, dst: /lib/systemd/system/ }
  - { packager: deb, src: root/usr/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/ }
  - { packager: deb, src: packaging/deb/copyright, dst: /usr/share/doc/swimd/copyright }
  - { packager: deb, src: changelog.gz, dst: /usr/share/doc/swimd/changelog.gz }
  - { packager: deb, src: packaging/deb/lintian-overrides, dst: /usr/share/lintian/overrides/swimd }

  - { packager: rpm, src: root/usr/lib/systemd/system/*, dst: /usr/lib/systemd/system/ }
  - { packager: rpm, src: root/usr/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/ }
  - { packager: rpm, src: LICENSE, dst: /usr/share/licenses/swimd/LICENSE, type: license }
overrides:
  deb:
    depends: [systemd | systemd-standalone-sysusers | systemd-sysusers]
    scripts: { postinstall: packaging/deb/postinst, preremove: packaging/deb/prerm, postremove: packaging/deb/postrm }
  rpm:
    depends: [systemd]
    recommends: [iproute]
    scripts: { postinstall: packaging/rpm/post, preremove: packaging/rpm/preun }
