add_library(braggd_crystal STATIC
  absorption.cpp
  cell.cpp
  indexing/basis_choice.cpp
  indexing/beam_search.cpp
  indexing/cell_multiples.cpp
  indexing/cell_restraint.cpp
  indexing/conventional_cell.cpp
  indexing/de_novo.cpp
  indexing/describe.cpp
  indexing/directions.cpp
  indexing/geometry_fit.cpp
  indexing/given_cell.cpp
  indexing/indexer.cpp
  indexing/lattice_fit.cpp
  indexing/lattice_symmetry.cpp
  indexing/list_indexer.cpp
  indexing/observation.cpp
  indexing/orientations.cpp
  indexing/plausibility.cpp
  indexing/row_vectors.cpp
  integration/plan.cpp
  series/join_spots.cpp
  series/stills_surveyor.cpp
  series/sweep_tracker.cpp
  spots/hot_pixels.cpp
  spots/ice.cpp
  spots/shadows.cpp
)
target_link_libraries(braggd_crystal
  PUBLIC braggd_model
  PRIVATE Eigen3::Eigen gemmi
)
