FROM python:3.11-slim AS build
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/toolbooth \
    && grep == requirements.txt > pins.txt \
    && /opt/toolbooth/bin/pip install --no-cache-dir -r pins.txt
COPY . .
RUN /opt/toolbooth/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home toolbooth && install -d -o toolbooth -m 700 /data
COPY --from=build /opt/toolbooth /opt/toolbooth
ENV PATH=/opt/toolbooth/bin:$PATH TOOLBOOTH_HOME=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["toolbooth"]
CMD ["serve", "--host", "0.0.0.0"]
