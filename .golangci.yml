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
          # Only packages that cannot do I/O. forbidigo covers the rest of fmt, time and rand.
          list-mode: strict
          allow:
            [bytes$, cmp$, container/, crypto/sha256$, encoding/binary$, errors$, fmt$, iter$, maps$, math$, math/bits$,
             math/rand/v2$, net/netip$, slices$, sort$, strconv$, strings$, time$, unicode,
             github.com/swimd/swimd/swim$, github.com/swimd/swimd/disseminate$]
    forbidigo:
      analyze-types: true
      forbid:
        - { pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick|Local|LoadLocation)$', msg: time is an argument }
        - { pattern: '^rand\.(N$|Int|Uint|Float|Exp|Norm|Perm|Shuffle)', msg: randomness is an argument }
        - { pattern: '^(fmt\.(Print|Scan).*|print|println)$', msg: the protocol does no I/O }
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
