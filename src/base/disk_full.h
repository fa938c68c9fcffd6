// Tells a full disk from other failures, wherever the error has been passed on as text.
#pragma once

#include <cerrno>
#include <string_view>
#include <system_error>

namespace weir {

inline bool SaysDiskIsFull(std::string_view message) {
  const auto says = [&](int number) {
    return message.find(std::generic_category().message(number)) != std::string_view::npos;
  };
  return says(ENOSPC) || says(EDQUOT);
}

}  // namespace weir
