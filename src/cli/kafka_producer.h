// Sends values to one topic with librdkafka, as an idempotent producer.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace weir::cli {

// Once any record has failed, the next call throws with the broker's reason.
class KafkaProducer {
 public:
  // Throws if no broker answers.
  KafkaProducer(const std::string& brokers, const std::string& topic,
                const std::string& compression);
  ~KafkaProducer();

  // Waits while its bounded queue is full. Throws Interrupted, and then `value` was not sent.
  void Send(std::string_view value);

  // Returns once every record is acknowledged.
  void Finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::cli
