#include "kv/database.h"

#include "kv/layered_map.h"
#include "kv/spaces.h"

namespace weir::kv {

class Database::Impl : public Spaces {
 public:
  using Spaces::Spaces;
};

Database::Database(DatabaseOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}

Database::~Database() = default;

std::unique_ptr<Map> Database::Open(const std::string& name) {
  return OpenLayeredMap(*impl_, name);
}

std::vector<std::string> Database::Names() { return impl_->Names(); }

void Database::Remove(const std::string& name) { Open(name)->Clear(); }

void Database::Erase(const std::string& name) {
  const std::optional<SpaceId> space = impl_->Find(name);
  Remove(name);
  if (space) impl_->storage().Compact(space);
}

void Database::Compact() {
  if (Storage* const storage = impl_->storage_if_present()) storage->Compact();
}

}  // namespace weir::kv
