#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <vector>

#include "axcheck/ir/graph.h"
#include "axcheck/ir/mapping.h"

// Errors name the file.

namespace axcheck {

using Path = std::filesystem::path;

Result<std::string> read_file(const Path& path);

/// Waiting for the disk takes milliseconds a file.
enum class Durability : uint8_t { lasting, until_power_fails };

/// Writes the whole of a file or none of it: what was there stays until the new bytes are safely beside it.
Status write_file(const Path& path, std::string_view bytes, Durability durability = Durability::lasting);
Status write_file(const Path& path, std::span<const Mapping> parts);
/// The same for a folder of files, by name, which takes the place of any folder at `path`, file by file.
Status write_folder(const Path& path, const std::map<std::string, std::string>& files);

/// Removes a file or a folder, so that no part of it is ever seen without the rest.
Status remove_whole(const Path& path);
/// What a folder holds, in order of name, but for hidden files. Nothing if there is no such folder.
std::vector<Path> entries_of(const Path& folder);

/// The extension in lower case, with its dot.
std::string extension_of(const Path& path);
/// `text` with anything that is awkward in a file's name replaced.
std::string file_name_for(std::string_view text);

}  // namespace axcheck
