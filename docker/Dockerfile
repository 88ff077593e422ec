# From the repository's root: docker build -f docker/Dockerfile -t pivotlink .
FROM python:3.11-slim

COPY . /tmp/source
RUN pip install --no-cache-dir "/tmp/source[serve]" \
    && rm -rf /tmp/source \
    && useradd --create-home --uid 1000 pivotlink \
    && install -d -o pivotlink /cache

# The encoder is downloaded and converted on the first start, and kept in the volume.
ENV PIVOTLINK_CACHE=/cache/pivotlink HF_HOME=/cache/huggingface
VOLUME /cache
USER pivotlink
WORKDIR /home/pivotlink

EXPOSE 8000
HEALTHCHECK --start-period=20m CMD ["python", "-c", "import os, httpx; \
token = os.environ.get('PIVOTLINK_TOKEN') or 'none'; \
httpx.get('http://127.0.0.1:8000/api/health', headers={'Authorization': 'Bearer ' + token}, \
trust_env=False).raise_for_status()"]
ENTRYPOINT ["pivotlink"]
CMD ["serve", "--host", "0.0.0.0"]
