version: "2"
run:
  timeout: 20m
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, modernize, nolintlint, unconvert, usestdlibvars]
  settings:
    staticcheck:
      # Errors are whole sentences for people, often with a hint after them.
      checks: [all, -ST1005]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
