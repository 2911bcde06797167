version: "2"
run:
  timeout: 20m
  allow-serial-runners: true
# The rest of the house style is checked by the test in cmd/mcpconsole/internal/style.
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, forbidigo, lll, modernize, nolintlint, unconvert, usestdlibvars]
  settings:
    forbidigo:
      forbid:
        - pattern: '[Pp]atience$'
          msg: Name a limit on waiting …Timeout.
        - pattern: '(^|\.)[Mm]ost[A-Z]'
          msg: Name an upper limit max….
    lll:
      line-length: 140
      tab-width: 1
    staticcheck:
      # Errors are whole sentences for people, often with a hint after them.
      checks: [all, -ST1005]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
