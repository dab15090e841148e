name: wgops-test
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmocka
  - mesa-lavapipe
  - python=3.12
  - numpy
  - onnx=1.21
  - pytest
  - ruff=0.16
  - mypy=1.20
