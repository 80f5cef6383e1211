#!/usr/bin/env bash
set -euo pipefail

# conda sets CFLAGS, which hides the value in .cargo/config.toml.
export CFLAGS="$CFLAGS -DHAVE_LIBLZMA=1"
export LIBCLANG_PATH=$BUILD_PREFIX/lib
export BINDGEN_EXTRA_CLANG_ARGS="$CPPFLAGS --sysroot=$CONDA_BUILD_SYSROOT"

cargo-bundle-licenses --format yaml --output THIRDPARTY.yml
cargo install --locked --no-track --path . --root built
packaging/install.sh built/bin/swpipe "$PREFIX"
