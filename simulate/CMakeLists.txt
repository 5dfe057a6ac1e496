add_library(braggd_simulate STATIC
  atoms.cpp
  blemishes.cpp
  intensities.cpp
  simulation.cpp
  truth_file.cpp
)
target_link_libraries(braggd_simulate
  PUBLIC braggd_model braggd_crystal
  PRIVATE braggd_codec fmt::fmt gemmi
)
