#include "codec/framed/descriptor_option.h"

#include <map>
#include <mutex>

#include "base/error.h"
#include "codec/framed/compilers.h"

namespace weir::codec {

// A table makes a new decoder many times a second, and linking a descriptor takes milliseconds.
WriterSchemaPtr DescriptorOf(const FormatOptions& options) {
  constexpr size_t kMaxKept = 32;
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, WriterSchemaPtr> kept;

  const auto descriptor = options.find(kDescriptorOption);
  if (descriptor == options.end()) return nullptr;
  const auto message = options.find(kMessageOption);
  std::pair key(descriptor->second, message != options.end() ? message->second : "");
  const std::scoped_lock lock(mutex);
  if (const auto found = kept.find(key); found != kept.end()) return found->second;
  WriterSchemaPtr schema = CompileDescriptor(key.first, key.second);
  if (kept.size() == kMaxKept) kept.clear();
  return kept[std::move(key)] = schema;
}

void CheckDescriptor(const FormatOptions& options) try {
  if (DescriptorOf(options) == nullptr && options.contains(kMessageOption)) {
    throw Error(ErrorKind::kInvalid, "it is missing, and the option message needs one");
  }
} catch (const Error& error) {
  throw Error(ErrorKind::kInvalid, "the option descriptor cannot be used: {}", error.what());
}

}  // namespace weir::codec
