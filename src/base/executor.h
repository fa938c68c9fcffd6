// Threads for background work. What a task throws is logged, and the thread goes on.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace weir {

// Names the calling thread for profilers and `top`. Linux keeps 15 characters.
void NameThread(const std::string& name);

// Runs tasks in the order they were posted. Those who post bound how many they have waiting.
// Destroying it runs the tasks that remain. Thread-safe.
class ThreadPool {
 public:
  ThreadPool(const std::string& name, size_t threads);
  ~ThreadPool();

  void Post(std::function<void()> task);

 private:
  void Work(const std::string& name);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

// Runs one task again and again on a thread of its own, until destroyed. Thread-safe.
class PeriodicTask {
 public:
  PeriodicTask(std::string name, std::chrono::milliseconds interval, std::function<void()> task);
  ~PeriodicTask();

  // Starts the next run without waiting out the interval.
  void Wake();

 private:
  // False once it is time to stop.
  bool AwaitTurn(std::chrono::milliseconds interval);

  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool stopping_ = false;
  std::jthread thread_;
};

}  // namespace weir
