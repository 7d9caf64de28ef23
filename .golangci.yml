version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [cancelled, dialled, dialling]
    depguard:
      rules:
        pure:
          files: ["**/swim/*.go", "**/disseminate/*.go", "**/internal/node/*.go", "!$test"]
          deny:
            - { pkg: "net$", desc: the protocol does no I/O }
            - { pkg: net/http, desc: the protocol does no I/O }
            - { pkg: os, desc: the protocol does no I/O }
            - { pkg: log, desc: the protocol does no I/O }
            - { pkg: sync, desc: one goroutine owns the protocol }
            - { pkg: crypto/rand, desc: randomness is an argument }
    forbidigo:
      analyze-types: true
      forbid:
        - { pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$', msg: time is an argument }
        - { pattern: '^rand\.(Int|Uint|Float|N|Perm|Shuffle).*$', msg: randomness is an argument }
        - { pattern: '^fmt\.Print.*$', msg: the protocol does no I/O }
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(swim|disseminate|internal/node|internal/sim)/

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/swimd/swimd]
