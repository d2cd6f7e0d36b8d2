# Three images around the Linux simplex-hub in this folder. In a source checkout, add
# --build-arg BINARY=out/simplex-hub.
#
#   docker build --target worker -t "simplex-hub-worker:$(simplex-hub --version)" .
#   docker build --target hub -t simplex-hub .
#   docker build --target kubernetes -t simplex-hub-kubernetes .
#
# For your own toolchain, add --build-arg BASE=IMAGE. It needs glibc, a shell and, for terminals, tmux.
ARG BASE=tools
ARG KUBECTL=registry.k8s.io/kubectl:v1.34.3

FROM ${KUBECTL} AS kubectl

FROM docker.io/library/debian:bookworm-slim AS tools
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git less procps ripgrep tmux \
  && rm -rf /var/lib/apt/lists/*

FROM ${BASE} AS worker
USER 0:0
# Open to any user, since a worker runs as whoever runs the hub.
RUN mkdir -p /workspace /home/agent && chmod 1777 /workspace /home/agent
ARG BINARY=simplex-hub
COPY ${BINARY} /usr/local/bin/simplex-hub
ENV HOME=/home/agent LANG=C.UTF-8
WORKDIR /workspace
USER 1000:1000
ENTRYPOINT ["simplex-hub"]

# The hub in a cluster, with its workers in pods. kubectl must be within one minor version of the cluster.
FROM worker AS kubernetes
COPY --from=kubectl /bin/kubectl /usr/local/bin/kubectl
CMD ["serve", "--keep-workers"]

# The hub, with its workers in the same container.
FROM worker AS hub
USER 0:0
# The link makes /data the default data directory, for "simplex-hub url" and the other commands too.
RUN mkdir -p /data /home/agent/.simplex && chown 1000:1000 /data && ln -s /data /home/agent/.simplex/hub
USER 1000:1000
VOLUME /data
EXPOSE 8800
CMD ["serve", "--listen", "0.0.0.0:8800"]
