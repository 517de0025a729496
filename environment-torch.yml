# For the PyTorch, ExecuTorch and XNNPACK targets. ./dev creates it in .env-torch when one is first used.
name: axcheck-torch
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu=2.13  # PyPI's default build is several GB of CUDA
  - numpy
  - pytest
  - pip
  - pip:
      - executorch==1.4.1
      - tosa-tools==2026.5.0
      - ai-edge-litert
