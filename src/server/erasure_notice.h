// Tells whoever erases rows that the files which have them outlast a backup or a check.
#pragma once

#include "server/held_files.h"
#include "sql/extension.h"
#include "table/table.h"

namespace weir::server {

class ErasureNotice final : public sql::Extension {
 public:
  explicit ErasureNotice(HeldFiles& files) : files_(files) {}

  std::optional<sql::ExtensionStatement> Parse(sql::TokenStream /*tokens*/,
                                               std::string_view /*text*/) override {
    return std::nullopt;
  }

  void BeforeErase(sql::Invocation& session, const table::TablePtr& table) override {
    if (!files_.is_held()) return;
    session.Notify(fmt::format(
        "deleted rows of {} are still held by a backup or a check, until it ends", table->name()));
  }

 private:
  HeldFiles& files_;
};

}  // namespace weir::server
