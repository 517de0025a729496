name: axcheck
channels:
  - conda-forge
dependencies:
  # Toolchain
  - clangxx=22
  - compiler-rt=22
  - clang-tools=22
  - llvm-tools=22
  - lld=22
  - cmake>=3.29
  - ninja
  - ccache
  - patchelf
  # Libraries
  - onednn=3.13
  - llvm-openmp
  - _openmp_mutex=*=*_llvm  # so that oneDNN and our code share one thread pool
  - libhwy
  - libonnx=1.22
  - libprotobuf
  - libboost-devel>=1.86
  - rapidcheck
  - gtest
  - benchmark
  - cli11
  - fmt
  - nlohmann_json
  - indicators
  - mimalloc
  # Tests, benchmarks and lint
  - python=3.11
  - numpy
  - onnx=1.22
  - onnxruntime
  - pytest
  - distributed
  - selenium
  - ruff
  - mypy
  - matplotlib-base
  - tabulate
  - types-tabulate
  - hatchling
  - pip
  # The tools that the adapters are tested against, at versions with known faults
  - pip:
      - onnxslim==0.1.90
      - onnxscript==0.5.6
      - onnxoptimizer==0.4.2
