version: "2"

linters:
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (*os.File).Close
        - (*os.Root).Close
        - (*github.com/caisson-dts/caisson/host/internal/folder.File).Close
        - (*github.com/gofrs/flock.Flock).Close
    gocritic:
      disabled-checks: [appendAssign] # row paths append to reused buffers on purpose
    staticcheck:
      checks: [all, -QF*, -ST1000]
    revive:
      rules:
        - name: context-as-argument
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
        - name: var-naming
    depguard:
      rules:
        sdk:
          files: ["**/sdk/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/caisson-dts/caisson/sdk]
        plugins:
          files: ["**/plugins/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/caisson-dts/caisson/host, desc: a first-party plugin gets only what a third party has}
            - {pkg: github.com/caisson-dts/caisson/lua, desc: plugins import only sdk and plugins/internal}
            - {pkg: github.com/caisson-dts/caisson/conformance, desc: plugins import only sdk and plugins/internal}
        lua:
          files: ["**/lua/**", "!$test"]
          list-mode: lax
          allow: [github.com/caisson-dts/caisson/sdk, github.com/caisson-dts/caisson/lua]
          deny:
            - {pkg: github.com/caisson-dts/caisson, desc: lua imports only sdk}
        host:
          files: ["**/host/**", "!**/host/cmd/**", "!$test"]
          list-mode: lax
          allow: [github.com/caisson-dts/caisson/sdk, github.com/caisson-dts/caisson/host]
          deny:
            - {pkg: github.com/caisson-dts/caisson, desc: only the command wires plugins in}
            - {pkg: github.com/jackc, desc: the host knows no driver}
            - {pkg: github.com/go-sql-driver, desc: the host knows no driver}
            - {pkg: github.com/ncruces, desc: the host knows no driver}
        conformance:
          files: ["**/conformance/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/caisson-dts/caisson/plugins, desc: the kit treats every plugin as a stranger's}
            - {pkg: github.com/caisson-dts/caisson/lua, desc: the kit treats every plugin as a stranger's}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
