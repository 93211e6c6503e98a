# Build from the repository's root: docker build -f docker/Dockerfile -t bestfirst:local .
FROM python:3.15-slim-trixie AS base

FROM base AS build
COPY . /source
RUN /source/docker/install.sh /opt/bestfirst

FROM base
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --no-create-home bestfirst \
    && install -d -o bestfirst -g bestfirst -m 700 /catalog /keys
COPY --from=build /opt/bestfirst /opt/bestfirst
ENV PATH=/opt/bestfirst/bin:$PATH \
    HOME=/tmp \
    TMPDIR=/tmp \
    BESTFIRST_CATALOG=/catalog \
    BESTFIRST_PORT=7400 \
    BESTFIRST_HTTP_PORT=7480
USER 10001:10001
WORKDIR /tmp
EXPOSE 7400 7480
ENTRYPOINT ["bestfirst"]
CMD ["--help"]
