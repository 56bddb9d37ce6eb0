# From the top of the checkout: docker build -f deploy/Dockerfile -t duhamel .
FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/duhamel && /opt/duhamel/bin/pip install --no-cache-dir /source
# The compile cache checks the sources' times, and an image keeps only whole seconds.
RUN find /opt/duhamel -path '*/duhamel/*' -name '*.py' -exec touch -d @1700000000 {} +

FROM python:3.14-slim
COPY --from=build /opt/duhamel /opt/duhamel
# The cache is also for one kind of processor. A generic one suits any host.
ENV PATH=/opt/duhamel/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/duhamel \
    NUMBA_CPU_NAME=generic \
    NUMBA_CPU_FEATURES=
RUN useradd --system --uid 10001 duhamel \
    && install -d -o duhamel /var/lib/duhamel /var/cache/duhamel
USER 10001
RUN duhamel compile
VOLUME /var/lib/duhamel
EXPOSE 9464
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz', timeout=5)"]
ENTRYPOINT ["duhamel"]
CMD ["run", "/etc/duhamel/plant.yaml"]
