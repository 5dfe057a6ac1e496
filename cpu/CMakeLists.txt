add_library(braggd_cpu STATIC
  background.cpp
  batch_fft.cpp
  components.cpp
  lattice_search.cpp
  radial_sums.cpp
  renderer.cpp
  scale_fitter.cpp
  threshold.cpp
  worker.cpp
)
target_link_libraries(braggd_cpu
  PUBLIC braggd_model braggd_crystal
  PRIVATE braggd_codec braggd_simulate
)
