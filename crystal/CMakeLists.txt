add_library(braggd_crystal STATIC
  absorption.cpp
  cell.cpp
  indexing/basis_choice.cpp
  indexing/cell_multiples.cpp
  indexing/conventional_cell.cpp
  indexing/describe.cpp
  indexing/directions.cpp
  indexing/indexer.cpp
  indexing/lattice_fit.cpp
  indexing/lattice_symmetry.cpp
  indexing/row_vectors.cpp
  integration/plan.cpp
  spots/ice.cpp
)
target_link_libraries(braggd_crystal
  PUBLIC braggd_model
  PRIVATE Eigen3::Eigen gemmi
)
