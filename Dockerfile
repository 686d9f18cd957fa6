FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1

COPY requirements.txt /src/
RUN pip install --requirement /src/requirements.txt
COPY . /src
RUN pip install --no-deps /src

USER nobody
EXPOSE 8000
CMD ["payonce", "web", "--bind", "0.0.0.0:8000"]
