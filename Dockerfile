# Debian 13, for its Node 20: the Node 18 of Debian 12 is too old for some MCP servers.
ARG BASE=python:3.11-slim-trixie

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY requirements/image.txt /src/
# Google's client describes hundreds of services, in 100 MB. Morrow uses two.
RUN python3 -m venv /opt/morrow \
    && /opt/morrow/bin/pip install --quiet --require-hashes --no-deps -r /src/image.txt \
    && find /opt/morrow -path '*/discovery_cache/documents/*.json' ! -name 'calendar.*' ! -name 'gmail.*' -delete
COPY requirements/code.txt /src/requirements/
COPY scripts/code-libraries.sh /src/scripts/
RUN sh /src/scripts/code-libraries.sh /opt/morrow/bin/python && test -e /opt/morrow/code-libraries/share/matplotlibrc
COPY requirements/uv.txt /src/
RUN /opt/morrow/bin/pip install --quiet --require-hashes --no-deps -r /src/uv.txt
COPY . /src
RUN /opt/morrow/bin/pip install --quiet --no-deps /src && /opt/morrow/bin/pip check

FROM ${BASE}
# For MCP servers that start with uvx or npx. Compose may run as any user, so their caches are open to all.
# libseccomp confines run_code.
RUN apt-get -qq update && apt-get -qq install -y --no-install-recommends git nodejs npm libseccomp2 >/dev/null \
    && rm -rf /var/lib/apt/lists/* && install -d -m 1777 /var/cache/mcp
ENV UV_CACHE_DIR=/var/cache/mcp/uv \
    UV_TOOL_DIR=/var/cache/mcp/uv-tools \
    UV_PYTHON_INSTALL_DIR=/var/cache/mcp/python \
    NPM_CONFIG_CACHE=/var/cache/mcp/npm
# A new named volume takes its owner and mode from the folder that it covers.
RUN useradd --create-home --uid 1000 morrow && install -d -o morrow -g morrow -m 700 /home/morrow/home
COPY --from=build /opt/morrow /opt/morrow
ENV PATH=/opt/morrow/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    MORROW_HOME=/home/morrow/home \
    MORROW_NEW_HOME=/home/morrow/data \
    HF_HOME=/home/morrow/home/models
USER morrow
WORKDIR /home/morrow
CMD ["morrow", "--help"]
