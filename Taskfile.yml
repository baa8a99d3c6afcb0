version: "3"

vars:
  BUILT: host/cmd/caisson/built
  VERSION:
    sh: git describe --tags --match 'v*' --dirty 2>/dev/null | sed 's/^v//' | grep . || echo 0.1.0-dev
  RELEASE: -tags embedded -trimpath -ldflags "-s -X main.version={{.VERSION}}"
  LINTER: github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

tasks:
  default:
    silent: true
    cmd: "{{.TASK_EXE}} --list"

  build:
    desc: Build bin/caisson, with the plugins inside as WASM
    env: {GOGC: "300"} # the compiler then takes a sixth less time
    cmds:
      - task: plugins
      - go build -tags embedded -o bin/caisson ./host/cmd/caisson

  plugins:
    internal: true
    env: {GOOS: wasip1, GOARCH: wasm, GOGC: "300"}
    cmd: |
      for dir in plugins/*/wasm; do
        name=${dir#plugins/}
        go build -buildmode=c-shared -buildvcs=false -ldflags=-s -o {{.BUILT}}/${name%/wasm}.wasm ./$dir
      done
    silent: true

  install:
    desc: Install caisson, with the plugins inside, into GOBIN
    env: {CGO_ENABLED: "0"}
    cmds:
      - task: plugins
      - go install {{.RELEASE}} ./host/cmd/caisson

  release:
    desc: Make dist/*.tar.gz for Linux and macOS, and their checksums; VERSION=1.2.3 overrides the git tag
    env: {CGO_ENABLED: "0"}
    cmds:
      - task: plugins
      - rm -rf dist
      - for: {matrix: {OS: [linux, darwin], ARCH: [amd64, arm64]}}
        cmd: |
          name=caisson_{{.VERSION}}_{{.ITEM.OS}}_{{.ITEM.ARCH}}
          GOOS={{.ITEM.OS}} GOARCH={{.ITEM.ARCH}} go build {{.RELEASE}} -o dist/caisson ./host/cmd/caisson
          tar -czf dist/$name.tar.gz README.md docs -C dist caisson
          rm dist/caisson
      - cd dist && if command -v sha256sum >/dev/null; then sha256sum *.tar.gz; else shasum -a 256 *.tar.gz; fi > checksums.txt

  demo:
    desc: Build, then copy, check, break and repair a small SQLite shop
    cmds:
      - task: build
      - bin/caisson demo

  # The tests often wait for servers, so a third package runs beside two. Vetting is left to lint.
  test:
    desc: Run every test, installing the database servers that are missing
    env: {CAISSON_TEST_INSTALL: "1", CAISSON_TEST_BUILT: "1"}
    cmds:
      - task: build
      - go test -count=1 -p 3 -vet=off -timeout 18m {{.CLI_ARGS | default "./..."}}

  soak:
    desc: Kill migrations 500 times under concurrent writers, then test the limits at full size
    env: {CAISSON_TEST_INSTALL: "1"}
    cmds:
      - CAISSON_TEST_SEEDS=50 go test -count=1 -timeout 2h -run TestKillsLoseNothing ./conformance/e2e/changes
      - CAISSON_TEST_SOAK=1 go test -count=1 -timeout 2h ./conformance/e2e/...

  lint:
    desc: Run go vet, natively and for WASM, and golangci-lint
    cmds:
      - {task: lint-module, vars: {DIR: ., WASM: ./sdk/... ./plugins/... ./host/internal/scaffold/source ./host/internal/scaffold/sink ./host/internal/scaffold/transform ./host/internal/scaffold/checker}}
      - {task: lint-module, vars: {DIR: plugins/examples/redis, WASM: ./...}}

  lint-module:
    internal: true
    dir: "{{.DIR}}"
    env: {GOGC: "200"}
    cmds:
      - go vet ./...
      - GOOS=wasip1 GOARCH=wasm go vet {{.WASM}}
      - go mod tidy -diff
      - |
        if command -v golangci-lint >/dev/null; then golangci-lint run ./...; else go run {{.LINTER}} run ./...; fi

  bench:
    desc: Time Caisson beside the native tools; `task bench -- copy` picks by name
    env: {CAISSON_TEST_INSTALL: "1"}
    cmds:
      - task: build
      - go run ./conformance/bench {{.CLI_ARGS}}
