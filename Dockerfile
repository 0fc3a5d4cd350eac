ARG BASE=python:3.11-slim-bookworm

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
COPY . /src
RUN /opt/morrow/bin/pip install --quiet --no-deps /src && /opt/morrow/bin/pip check

FROM ${BASE}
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
