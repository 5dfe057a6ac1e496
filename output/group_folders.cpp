#include "output/group_folders.hpp"

#include <H5Cpp.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <chrono>
#include <mutex>

#include "output/file_names.hpp"
#include "output/member_file.hpp"
#include "output/result_folders.hpp"
#include "output/scratch_store.hpp"
#include "output/whole_file.hpp"
#include "output/write_queue.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

constexpr const char* members_name = "members";

/// In the order in which their series started.
std::vector<fs::path> member_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::path& path : fs::directory_iterator(folder / members_name, absent)) {
    if (path.extension() == ".h5") files.push_back(path);
  }
  std::ranges::sort(files);
  return files;
}

/// The last merge is kept, under another name. The members' intensities are still in their series' folders.
bool end_group_folder(const fs::path& output, const std::string& group) {
  const fs::path folder = group_folder(output, group);
  if (!fs::exists(folder)) return false;
  const auto now = std::chrono::system_clock::now();
  fs::path ended = output / file_names::ended_groups_name /
                   fmt::format("{}-{:%Y%m%d-%H%M%S}", as_folder_name(group),
                               fmt::gmtime(std::chrono::system_clock::to_time_t(now)));
  while (fs::exists(ended)) ended += "+";
  fs::create_directories(ended.parent_path());
  fs::rename(folder, ended);
  fs::remove_all(ended / members_name);
  spdlog::info("group {} has ended, and its last merge is in {}", group, ended.string());
  return true;
}

void save_member(const fs::path& folder, const MergeMember& member,
                 std::chrono::system_clock::time_point start) {
  // The name's own part comes last, so that an earlier file of the same member can be found.
  const std::string own_part = "-" + as_folder_name(member.name) + ".h5";
  const fs::path path =
      folder / members_name /
      fmt::format("{:020}{}", std::chrono::nanoseconds(start.time_since_epoch()).count(), own_part);
  fs::create_directories(path.parent_path());
  write_member_file(member, partial_path(path));
  fs::rename(partial_path(path), path);
  for (const fs::path& other : member_files(folder)) {
    const std::string name = other.filename();
    if (other != path && name.substr(std::min(name.find('-'), name.size())) == own_part) fs::remove(other);
  }
}

class GroupFolders final : public GroupArchive {
 public:
  GroupFolders(fs::path output, Seconds stall) : output_(std::move(output)), stall_(stall) {}

  std::vector<MergeMember> load(const std::string& group, Seconds lifetime) override {
    return on_disk([output = output_, group, lifetime] {
      const std::vector<fs::path> files = member_files(group_folder(output, group));
      const auto is_recent = [&](const fs::path& file) {
        return fs::file_time_type::clock::now() - fs::last_write_time(file) < lifetime;
      };
      if (!files.empty() && std::ranges::none_of(files, is_recent)) end_group_folder(output, group);
      return read_group_members(group_folder(output, group));
    });
  }

  void save(const std::string& group, const MergeMember& member,
            std::chrono::system_clock::time_point start) override {
    on_disk([folder = group_folder(output_, group), member, start] {
      save_member(folder, member, start);
      return true;
    });
  }

  bool end(const std::string& group) override {
    return on_disk([output = output_, group] { return end_group_folder(output, group); });
  }

 private:
  /// Runs the work on a thread that can be left behind, so it must own all that it uses.
  template <class Work>
  std::invoke_result_t<Work> on_disk(Work work) {
    const auto result = std::make_shared<std::invoke_result_t<Work>>();
    WriteQueue queue({.stall = stall_});
    queue.post(0, [result, work] {
      H5::Exception::dontPrint();
      *result = work();
    });
    queue.wait();
    if (const std::string why = queue.failure(); !why.empty()) throw std::runtime_error(why);
    return *result;
  }

  fs::path output_;
  Seconds stall_;
};

/// A later series has merged all that an earlier one did. Start times are to the second, so the members
/// decide a tie.
std::pair<Json, std::size_t> merge_order_of(const fs::path& folder) {
  const Json summary = read_summary(folder);
  return {field(summary, "start_time"), field(field(summary, "merging"), "members").size()};
}

}  // namespace

fs::path group_folder(const fs::path& output, const std::string& group) {
  return output / file_names::groups_name / as_folder_name(group);
}

std::shared_ptr<GroupArchive> make_group_archive(const fs::path& output, Seconds stall) {
  return std::make_shared<GroupFolders>(output, stall);
}

std::vector<MergeMember> read_group_members(const fs::path& folder) {
  H5::Exception::dontPrint();
  std::vector<MergeMember> members;
  for (const fs::path& path : member_files(folder)) {
    MergeMember& member = members.emplace_back(MergeMember{path, path});
    const std::string why = failure_of([&] { member = read_member_file(path, make_scratch_store); });
    if (!why.empty()) member.why_left_out = "it cannot be read (" + why + ")";
  }
  return members;
}

void publish_to_group(const fs::path& series_folder, const fs::path& folder) {
  using namespace file_names;
  static std::mutex mutex;  // the files of several series are finished at once, and in any order
  const std::scoped_lock lock(mutex);
  if (!fs::exists(folder) || merge_order_of(series_folder) < merge_order_of(folder)) return;
  std::vector<std::string> names = result_files(series_folder);
  std::erase_if(names, [](const std::string& name) {
    return name == frames_name || name == results_name || name == refined_geometry_name ||
           name == ispyb_name || name.ends_with(".stream");
  });
  for (const std::string& name : result_files(folder)) {
    if (!std::ranges::binary_search(names, name)) fs::remove(folder / name);
  }
  std::ranges::stable_partition(names, [](const std::string& name) { return name != summary_name; });
  for (const std::string& name : names) {
    fs::copy_file(series_folder / name, partial_path(folder / name), fs::copy_options::overwrite_existing);
    fs::rename(partial_path(folder / name), folder / name);
  }
}

}  // namespace braggd
