#include "crystal/indexing/basis_choice.hpp"

#include <vector>

namespace braggd {
namespace {

std::vector<RowTriple> all_row_triples() {
  std::vector<RowTriple> triples;
  for (std::uint8_t a = 0; a < most_rows; ++a) {
    for (std::uint8_t b = 0; b < a; ++b) {
      for (std::uint8_t c = 0; c < b; ++c) triples.push_back({a, b, c});
    }
  }
  return triples;
}

BRAGGD_VECTORISED Bases bases_from_peaks(ColumnsView q, const PeakMap& map,
                                         const BasisWorkspace& basis_work) {
  RowWorkspace row_work;
  find_rows<Solo>(q, map, row_work);
  Bases bases;
  choose_bases<Solo>(row_work.sorted, q, basis_work, bases);
  return bases;
}

}  // namespace

std::span<const RowTriple> row_triples() {
  static const std::vector<RowTriple> triples = all_row_triples();
  return triples;
}

Bases find_bases_on_cpu(std::span<const Vec3> scattering_vectors, const PeakMap& map) {
  const VectorColumns q(scattering_vectors);
  std::vector<float> merits(row_triples().size());
  std::vector<std::uint64_t> on_planes(on_planes_words(q.size()));
  return bases_from_peaks(q.view(), map, {row_triples().data(), merits.data(), on_planes.data()});
}

}  // namespace braggd
