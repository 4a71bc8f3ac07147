# From the repository root:
#   docker build -f src/release/Dockerfile -t localdb .
#   docker run -i --rm --user "$(id -u):$(id -g)" -v "$PWD:/data" localdb
FROM debian:bookworm-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /source
COPY . .
RUN make dist && mkdir /release && tar -xzf build/dist/*.tar.gz -C /release --strip-components=1

FROM debian:bookworm-slim
COPY --from=build /release /usr/local
RUN install -d -o 10001 -g 10001 /data
# The snapshots are in the same volume as the databases, so that they persist across containers.
ENV LOCALDB_DB_ROOT=/data LOCALDB_DATA_DIR=/data/.localdb
USER 10001:10001
WORKDIR /data
VOLUME /data
ENTRYPOINT ["localdb"]
CMD ["mcp"]
