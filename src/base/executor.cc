#include "base/executor.h"

#include <pthread.h>

#include <exception>
#include <utility>

#include "base/logging.h"

namespace weir {
namespace {

void RunLogged(const std::string& name, const std::function<void()>& task) {
  try {
    task();
  } catch (const std::exception& error) {
    LogError("{}: {}", name, error.what());
  }
}

}  // namespace

void NameThread(const std::string& name) {
  pthread_setname_np(pthread_self(), name.substr(0, 15).c_str());
}

ThreadPool::ThreadPool(const std::string& name, size_t threads) {
  for (size_t i = 0; i < threads; ++i) threads_.emplace_back([this, name] { Work(name); });
}

ThreadPool::~ThreadPool() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

void ThreadPool::Post(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
}

void ThreadPool::Work(const std::string& name) {
  NameThread(name);
  while (true) {
    std::function<void()> task;
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
      if (tasks_.empty()) return;
      task = std::move(tasks_.front());
      tasks_.pop_front();
    }
    RunLogged(name, task);
  }
}

PeriodicTask::PeriodicTask(std::string name, std::chrono::milliseconds interval,
                           std::function<void()> task)
    : thread_([this, name = std::move(name), interval, task = std::move(task)] {
        NameThread(name);
        while (AwaitTurn(interval)) RunLogged(name, task);
      }) {}

PeriodicTask::~PeriodicTask() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

void PeriodicTask::Wake() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(woken_, true)) changed_.notify_all();
}

bool PeriodicTask::AwaitTurn(std::chrono::milliseconds interval) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, interval, [this] { return woken_ || stopping_; });
  woken_ = false;
  return !stopping_;
}

}  // namespace weir
