// Each table has a compound type. HDF5 matches the members by name, so later releases may add to them.
#include "output/member_file.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "output/messages.hpp"
#include "support/nexus.hpp"

namespace braggd {
namespace {

/// Builds the compound type of a record, whose members are numbers or aggregates of numbers of one type.
template <class Record>
class RecordType {
 public:
  template <class Member>
  RecordType& add(const char* name, Member Record::*member,
                  const H5::PredType& element = H5::PredType::NATIVE_FLOAT) {
    const Record record{};
    const auto offset = static_cast<std::size_t>(reinterpret_cast<const char*>(&(record.*member)) -
                                                 reinterpret_cast<const char*>(&record));
    const hsize_t count = sizeof(Member) / element.getSize();
    type.insertMember(name, offset, count == 1 ? H5::DataType(element) : H5::ArrayType(element, 1, &count));
    return *this;
  }

  H5::CompType type{sizeof(Record)};
};

/// A sweep, or the geometry of a run of stills, with no pointer and no optional part.
struct FlatSweep {
  Mat3 a_matrix, mount;  // the mount is 0 if it is not known
  Vec3 beam, axis;
  DetectorPose pose;
  std::array<int, 2> size{};
  std::array<float, 2> pixel_mm{};
  float wavelength{}, thickness_mm{}, attenuation_per_mm{}, mosaicity_rad{}, polarisation{};
  double start_rad{}, step_rad{};
  std::int64_t first_frame{}, frames{};
  std::uint8_t is_further_lattice{};
};

H5::CompType type_of(const FlatSweep* /*records*/) {
  using H5::PredType;
  RecordType<FlatSweep> record;
  record.add("a_matrix", &FlatSweep::a_matrix).add("mount", &FlatSweep::mount).add("beam", &FlatSweep::beam);
  record.add("axis", &FlatSweep::axis)
      .add("pose", &FlatSweep::pose)
      .add("size", &FlatSweep::size, PredType::NATIVE_INT);
  record.add("pixel_mm", &FlatSweep::pixel_mm).add("wavelength", &FlatSweep::wavelength);
  record.add("thickness_mm", &FlatSweep::thickness_mm)
      .add("attenuation_per_mm", &FlatSweep::attenuation_per_mm);
  record.add("mosaicity_rad", &FlatSweep::mosaicity_rad).add("polarisation", &FlatSweep::polarisation);
  record.add("start_rad", &FlatSweep::start_rad, PredType::NATIVE_DOUBLE)
      .add("step_rad", &FlatSweep::step_rad, PredType::NATIVE_DOUBLE);
  record.add("first_frame", &FlatSweep::first_frame, PredType::NATIVE_INT64)
      .add("frames", &FlatSweep::frames, PredType::NATIVE_INT64);
  return record.add("is_further_lattice", &FlatSweep::is_further_lattice, PredType::NATIVE_UINT8).type;
}

H5::CompType type_of(const Panel* /*records*/) {
  return RecordType<Panel>().add("box", &Panel::box, H5::PredType::NATIVE_INT).add("pose", &Panel::pose).type;
}

H5::CompType type_of(const Observation* /*records*/) {
  RecordType<Observation> record;
  record.add("index", &Observation::index, H5::PredType::NATIVE_INT)
      .add("sweep", &Observation::sweep, H5::PredType::NATIVE_INT);
  record.add("frame", &Observation::frame)
      .add("intensity", &Observation::intensity)
      .add("sigma", &Observation::sigma);
  record.add("centre", &Observation::centre)
      .add("recorded", &Observation::recorded)
      .add("correction", &Observation::correction);
  return record.add("intensity_per_count", &Observation::intensity_per_count)
      .add("scale", &Observation::scale)
      .type;
}

H5::CompType type_of(const Still* /*records*/) {
  using H5::PredType;
  RecordType<Still> record;
  record.add("frame", &Still::frame, PredType::NATIVE_INT64)
      .add("a_matrix", &Still::a_matrix)
      .add("spread", &Still::spread);
  record.add("conventional_cb_op", &Still::conventional_cb_op).add("wavelength", &Still::wavelength);
  record.add("first_reflection", &Still::first_reflection, PredType::NATIVE_INT64);
  return record.add("reflections", &Still::reflections, PredType::NATIVE_INT64).type;
}

H5::CompType type_of(const Reflection* /*records*/) {
  RecordType<Reflection> record;
  record.add("index", &Reflection::index, H5::PredType::NATIVE_INT).add("centre", &Reflection::centre);
  record.add("ewald_offset", &Reflection::ewald_offset).add("fitted", &Reflection::fitted);
  record.add("fitted_sigma", &Reflection::fitted_sigma);
  return record.add("state", &Reflection::state, H5::PredType::NATIVE_UINT8).type;
}

template <class Record>
Stored<Record> stored_in_memory(std::span<const Record> records) {
  Stored<Record> stored{make_memory_store()};
  stored.append(records);
  return stored;
}

/// The dataspaces of some rows: first in memory, then in the file.
std::pair<H5::DataSpace, H5::DataSpace> rows_of(const H5::DataSet& table, hsize_t first, hsize_t count) {
  const H5::DataSpace file = table.getSpace();
  file.selectHyperslab(H5S_SELECT_SET, &count, &first);
  return {H5::DataSpace(1, &count), file};
}

template <class Record>
void write_records(const H5::Group& group, const char* name, const Stored<Record>& stored) {
  const H5::CompType type = type_of(static_cast<const Record*>(nullptr));
  H5::CompType packed;
  packed.copy(type);
  packed.pack();
  hsize_t count = stored.count;
  // With a checksum, damage fails the reading instead of being merged.
  constexpr hsize_t rows_in_a_chunk = 4096;
  const H5::DSetCreatPropList layout;
  if (const hsize_t chunk = std::min(count, rows_in_a_chunk); chunk > 0) {
    layout.setChunk(1, &chunk);
    layout.setFletcher32();
  }
  const H5::DataSet table = group.createDataSet(name, packed, H5::DataSpace(1, &count), layout);
  hsize_t first = 0;
  stored.for_each_block([&](const std::vector<Record>& block) {
    const auto [memory, file] = rows_of(table, std::exchange(first, first + block.size()), block.size());
    table.write(block.data(), type, memory, file);
  });
}

template <class Record>
Stored<Record> read_records(const H5::Group& group, const char* name, const MakeStore& make_store) {
  constexpr std::int64_t rows_at_once = 1 << 16;
  const H5::DataSet table = group.openDataSet(name);
  const std::int64_t count = table.getSpace().getSimpleExtentNpoints();
  Stored<Record> stored{make_store()};
  while (stored.count < count) {
    std::vector<Record> block(std::min(rows_at_once, count - stored.count));
    const auto [memory, file] = rows_of(table, stored.count, block.size());
    table.read(block.data(), type_of(block.data()), memory, file);
    stored.append(block);
  }
  return stored;
}

template <class Record>
std::vector<Record> read_few_records(const H5::Group& group, const char* name) {
  const Stored<Record> stored = read_records<Record>(group, name, make_memory_store);
  return stored.read(0, stored.count);
}

FlatSweep flattened(const Sweep& sweep, float polarisation) {
  const auto& [width, height, fast_mm, slow_mm, pose, thickness_mm, attenuation_per_mm] =
      sweep.geometry.detector;
  const Goniometer& goniometer = sweep.goniometer;
  return {sweep.a_matrix,
          goniometer.mount.value_or(Mat3{}),
          sweep.geometry.beam,
          goniometer.axis,
          pose,
          {width, height},
          {fast_mm, slow_mm},
          sweep.geometry.wavelength,
          thickness_mm,
          attenuation_per_mm,
          sweep.mosaicity_rad,
          polarisation,
          goniometer.start_rad,
          goniometer.step_rad,
          sweep.first_frame,
          sweep.frames,
          static_cast<std::uint8_t>(sweep.is_further_lattice)};
}

Sweep unflattened(const FlatSweep& flat, const std::vector<Panel>& panels) {
  const Detector detector{flat.size[0], flat.size[1],      flat.pixel_mm[0],       flat.pixel_mm[1],
                          flat.pose,    flat.thickness_mm, flat.attenuation_per_mm};
  return {.a_matrix = flat.a_matrix,
          .geometry = {flat.wavelength, flat.beam, detector,
                       panels.empty() ? nullptr
                                      : std::make_shared<const PanelTable>(
                                            PanelTable{panels, std::vector<std::string>(panels.size())})},
          .goniometer = {.axis = flat.axis,
                         .start_rad = flat.start_rad,
                         .step_rad = flat.step_rad,
                         .mount = flat.mount == Mat3{} ? std::nullopt : std::optional(flat.mount)},
          .first_frame = flat.first_frame,
          .frames = flat.frames,
          .mosaicity_rad = flat.mosaicity_rad,
          .is_further_lattice = flat.is_further_lattice != 0};
}

std::string member_text(const H5::Group& group, const char* name) {
  std::string text;
  group.openDataSet(name).read(text, nexus::text_type());
  return text;
}

}  // namespace

void write_member_file(const MergeMember& member, const std::filesystem::path& path) {
  H5::H5File file(path, H5F_ACC_TRUNC);
  file.createAttribute("format_version", H5::PredType::NATIVE_INT, H5::DataSpace())
      .write(H5::PredType::NATIVE_INT, &format_version);
  const H5::Group root = file.openGroup("/");
  nexus::add_text(root, "series", member.series);
  nexus::add_text(root, "name", member.name);
  nexus::add_text(root, "why_left_out", member.why_left_out);
  const MergeMember usable = member.why_left_out.empty() ? member : MergeMember{};
  const auto run = usable.as<StillsRun>();
  std::vector<Sweep> sweeps = usable.as<Dataset>().sweeps;
  if (std::holds_alternative<StillsRun>(usable.data)) {
    sweeps.emplace_back().geometry = run.geometry;
    write_records(root, "stills", run.stills);
    write_records(root, "reflections", run.reflections);
  } else {
    write_records(root, "observations", usable.as<Dataset>().observations);
    if (usable.as<Dataset>().has_wrong_rotation) nexus::add_text(root, "has_wrong_rotation", "true");
  }
  std::vector<FlatSweep> flat;
  for (const Sweep& sweep : sweeps) flat.push_back(flattened(sweep, run.polarisation));
  write_records(root, "sweeps", stored_in_memory<FlatSweep>(flat));
  write_records(root, "panels",
                stored_in_memory(sweeps.empty() ? std::span<const Panel>()
                                                : GeometryView(sweeps.front().geometry).panels));
  file.flush(H5F_SCOPE_LOCAL);
}

MergeMember read_member_file(const std::filesystem::path& path, const MakeStore& make_store) {
  const H5::Group root = H5::H5File(path, H5F_ACC_RDONLY).openGroup("/");
  MergeMember member{.series = member_text(root, "series"),
                     .name = member_text(root, "name"),
                     .why_left_out = member_text(root, "why_left_out")};
  const std::vector<FlatSweep> flat = read_few_records<FlatSweep>(root, "sweeps");
  const std::vector<Panel> panels = read_few_records<Panel>(root, "panels");
  if (root.nameExists("stills")) {
    member.data = StillsRun{unflattened(flat.at(0), panels).geometry, flat.front().polarisation,
                            read_records<Still>(root, "stills", make_store),
                            read_records<Reflection>(root, "reflections", make_store)};
    return member;
  }
  Dataset dataset{.observations = read_records<Observation>(root, "observations", make_store),
                  .has_wrong_rotation = root.nameExists("has_wrong_rotation")};
  for (const FlatSweep& each : flat) dataset.sweeps.push_back(unflattened(each, panels));
  member.data = std::move(dataset);
  return member;
}

}  // namespace braggd
