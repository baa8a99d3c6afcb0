# From the root of the repository: docker build -f docs/kubernetes/Dockerfile -t caisson .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG VERSION=0.1.0-dev
RUN GOBIN=/image go run github.com/go-task/task/v3/cmd/task@v3.54.0 install VERSION="$VERSION" \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp /image/work

FROM scratch
COPY --from=build /image /
ENV CAISSON_CACHE_DIR=/tmp/caisson
USER 65534:65534
WORKDIR /work
ENTRYPOINT ["/caisson"]
