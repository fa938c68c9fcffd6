// What other engines note on a namespace, such as its owner. Weir only keeps it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "log/log.h"

namespace weir::table {

class Store;

using NamespaceProperties = std::map<std::string, std::string>;

NamespaceProperties PropertiesOfNamespace(const Store& store, std::string_view name);

// Replaces them all. Throws kOverLimit if they are too large.
log::Entry NamespacePropertiesEntry(std::string_view name, const NamespaceProperties& properties);

}  // namespace weir::table
