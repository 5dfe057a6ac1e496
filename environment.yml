# micromamba create -f environment.yml && micromamba run -n braggd ./run test
name: braggd
channels: [conda-forge]
dependencies:
  - c-compiler
  - cxx-compiler
  - gxx=13
  - cmake
  - ninja
  - pkg-config
  # Leave these out for a build that runs on the CPU only.
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-nvtx-dev
  - libcufft-dev
  # Libraries. Those with a version have changed their interfaces since.
  - bzip2
  - cli11=2.3
  - cppzmq
  - eigen=3.4
  - gemmi=0.7
  - hdf5=1.14
  - libboost-devel=1.85
  - libcbor
  - lz4-c
  - nlohmann_json
  - prometheus-cpp
  - r-dygraphs # for the copy of dygraphs in it; R itself is not used
  - spdlog
  - tomlplusplus
  - zlib
  - zstd
  # Tests
  - catch2=2
  - rapidcheck
  - cbor2
  - h5py
  - jsonschema
  - lz4
  - pytest
  - pyzmq
  - selenium
  - zstandard
