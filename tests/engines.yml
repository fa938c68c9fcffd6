# Engines too large for every test run: only `make test-engines` installs them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - trino-server=434
