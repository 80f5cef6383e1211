# From the repository's root: docker build -f packaging/Dockerfile -t swpipe .
FROM rust:1-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends cmake libclang-dev python3
WORKDIR /src
COPY . .
RUN cargo build --release --locked && packaging/install.sh target/release/swpipe /prefix

FROM debian:bookworm-slim
# NVIDIA's container runtime mounts the driver, but not the file that tells OpenCL of it.
# Nextflow needs ps.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ocl-icd-libopencl1 procps \
    && rm -rf /var/lib/apt/lists/* \
    && mkdir -p /etc/OpenCL/vendors \
    && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build /prefix /usr/local
# No ENTRYPOINT: workflow engines start a shell.
CMD ["swpipe", "--help"]
