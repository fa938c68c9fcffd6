#include "sources/kafka/source.h"

#include "base/error.h"
#include "sources/kafka/mirror.h"

namespace weir::sources::kafka {
namespace {

class KafkaSource final : public Source {
 public:
  KafkaSource(const Target& target, const SourceDefinition& definition)
      : context_{target.queue, target.outside_registry, definition, Options(definition.options)} {}

  std::string address() const override { return context_.options.brokers; }

  void Prepare(table::Transaction& transaction, const Interruption& interruption) override {
    Client client(context_.options, interruption);
    const std::vector<UpstreamTopic> topics = client.Topics();
    if (topics.empty()) {
      throw Error(ErrorKind::kNotFound, "no topic at {} that this user may see matches '{}'",
                  address(), context_.definition.options.at("topics"));
    }
    for (const UpstreamTopic& topic : topics) {
      try {
        ProvideTable(context_, client, topic, transaction);
      } catch (const Error& error) {
        throw Error(error.kind(), "{} cannot be mirrored: {}", topic.name, error.what());
      }
    }
  }

  void Run(SharedStatus& status, const Interruption& interruption) override {
    Mirror(context_, groups_, status, interruption).Run();
  }

  // It made nothing there. But this is the moment of a move, so the groups should be current.
  std::optional<std::string> CleanUp(const Interruption& interruption) override try {
    Client client(context_.options, interruption);
    groups_.Sync(client);
    return std::nullopt;
  } catch (const Error& error) {
    return fmt::format("the groups' offsets may be out of date: {}", error.what());
  }

 private:
  const Context context_;
  GroupMirror groups_{context_};
};

}  // namespace

std::unique_ptr<Source> MakeSource(const Target& target, const SourceDefinition& definition) {
  return std::make_unique<KafkaSource>(target, definition);
}

}  // namespace weir::sources::kafka
