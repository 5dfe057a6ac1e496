// A campaign's results, with one row for each data set.
#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <string>

namespace braggd {

struct CampaignEntry {
  std::string name;  // of its results folder, inside the campaign's
  std::filesystem::path source;
};

struct CampaignCounts {
  std::array<int, 3> by_verdict{};  // in the order of Grade
  int not_processed{};
};

/// Says, in place of a summary, why a data set cannot be processed.
constexpr const char* failure_name = "failure.txt";

/// Writes campaign.csv and campaign.html, from what the results folders have.
CampaignCounts write_campaign_table(std::span<const CampaignEntry> entries,
                                    const std::filesystem::path& folder);

}  // namespace braggd
