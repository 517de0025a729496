#pragma once

#include <string>
#include <string_view>

namespace axcheck {

/// `text` as XML character data or as an attribute's value. Bytes that XML cannot hold are written as escapes.
std::string xml_text(std::string_view text);

}  // namespace axcheck
