# Build from the repository's root: docker build -f docker/Dockerfile -t floortrack .
FROM python:3.12-slim

# OpenCV needs these two. Tracking does not, but the calibration commands do.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgl1 libglib2.0-0 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home floortrack \
    && install -d -o floortrack /data /var/cache/floortrack \
    && install -d -o floortrack -m 700 /var/lib/floortrack

RUN --mount=type=bind,target=/source,rw pip install --no-cache-dir "/source[postgres]"

# Numba keys its cache by processor. A generic target keeps it valid on every host.
ENV NUMBA_CACHE_DIR=/var/cache/floortrack NUMBA_CPU_NAME=generic
USER 10001
WORKDIR /data

# One pass of the demo tries the whole chain, and compiles all its kernels but those of sites.
RUN ["floortrack", "demo", "--once", "--speed", "0"]
RUN python -c "from floortrack.tracker.site.site import warm_up; warm_up()"

ENV FLOORTRACK_DATA=/var/lib/floortrack
VOLUME /var/lib/floortrack

# Probes come from outside the container. The page and the data then need FLOORTRACK_HTTP_TOKEN.
ENV FLOORTRACK_HTTP=0.0.0.0
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["floortrack", "healthcheck", "--ready"]
ENTRYPOINT ["floortrack"]
CMD ["serve"]
