#!/bin/sh
# Builds each plugin that is named, or else both, as NAME.wasm in the current folder.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
rustc=${RUSTC:-rustc}
[ $# -gt 0 ] || set -- "$here/upper.rs" "$here/jsonl.rs"

# Before Rust 1.78 the target was called wasm32-wasi.
target=wasm32-wasip1
"$rustc" --print target-list | grep -qx $target || target=wasm32-wasi

for source; do
  "$rustc" --edition 2021 --crate-type cdylib --target $target \
    -C opt-level=s -C lto=fat -C codegen-units=1 -C panic=abort -C strip=symbols ${RUSTFLAGS:-} \
    --remap-path-prefix "$here=." -o "$(basename "$source" .rs).wasm" "$source"
done
