# The clients and engines that the end-to-end tests and the benchmarks drive.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytest
  - pytest-timeout
  - pyiceberg=0.11
  - pyarrow
  - sqlalchemy
  - fastavro
  - python-confluent-kafka
  - kafka-python
  - python-snappy
  - lz4
  - zstandard
  - psycopg
  - psutil
  - pytz
  - python-duckdb=1.4
  - postgresql
  - pyspark=4.1
  - openjdk=21
  - maven=3.9
  - ruff
  - mypy
