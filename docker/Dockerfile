# Build from the repository's root: docker build --file docker/Dockerfile --tag billpay .
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/billpay UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra otel --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra otel --no-editable

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home billpay
COPY --from=build /opt/billpay /opt/billpay
ENV PATH=/opt/billpay/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
EXPOSE 8000
ENTRYPOINT ["billpay"]
CMD ["serve", "--host", "0.0.0.0"]
