# Not run: no Docker engine was at hand. See ../guides/deployment.md.
FROM python:3.11-slim

WORKDIR /source
COPY requirements.txt ./
RUN pip install --no-cache-dir -r requirements.txt
COPY . .
RUN pip install --no-cache-dir -c requirements.txt '.[postgres,s3]' \
    && useradd --create-home lookalike \
    && install -d -o lookalike -m 700 /data /models

USER lookalike
WORKDIR /home/lookalike
ENV LOOKALIKE_DATA=/data LOOKALIKE_MODEL_DIR=/models
EXPOSE 8000
ENTRYPOINT ["lookalike"]
CMD ["serve", "--host", "0.0.0.0"]
