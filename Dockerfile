FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN uv venv /opt/sempkg-agent \
 && uv pip install --python /opt/sempkg-agent --compile-bytecode .

FROM python:3.11-slim
# For `git:` and `npm:` sources, and for scanned pages.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git npm openssh-client tesseract-ocr \
 && rm -rf /var/lib/apt/lists/*
# ssh runs only for a user in /etc/passwd, and finds its keys in that user's home.
RUN useradd --uid 10001 --create-home agent \
 && install --directory --owner agent /data \
 && install --directory --owner agent --mode 700 /home/agent/.ssh
COPY --from=build /opt/sempkg-agent /opt/sempkg-agent
ENV PATH=/opt/sempkg-agent/bin:$PATH \
    SEMPKG_AGENT_HOST=0.0.0.0 \
    XDG_CACHE_HOME=/data/.cache
USER 10001
# The workspace: corpus.toml, the bundles, the state database and the encoders.
WORKDIR /data
VOLUME /data
EXPOSE 8900
HEALTHCHECK --start-period=5m CMD python -c \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:${SEMPKG_AGENT_PORT:-8900}/healthz', timeout=5)"
ENTRYPOINT ["sempkg-agent"]
CMD ["serve"]
