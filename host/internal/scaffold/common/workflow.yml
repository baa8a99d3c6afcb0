name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Get caisson
        shell: bash
        env:
          CAISSON_URL: ${{ vars.CAISSON_URL }}
        run: |
          : "${CAISSON_URL:?set this repository variable to the URL of a caisson archive for linux_amd64}"
          mkdir "$RUNNER_TEMP/caisson"
          curl -fsSL "$CAISSON_URL" | tar -xz -C "$RUNNER_TEMP/caisson"
          binary=$(find "$RUNNER_TEMP/caisson" -type f -name caisson)
          dirname "${binary:?the archive holds no file named caisson}" >> "$GITHUB_PATH"
      - run: go vet ./...
      - run: go test -short ./...
      - run: caisson plugin build --output plugin-name.wasm
      - run: caisson plugin test plugin-name.wasm --junit conformance.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: plugin-name
          path: |
            plugin-name.wasm
            conformance.xml
