// An ordered map whose copies share their entries: a copy costs nothing, and a change costs the
// logarithm of the size.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace weir {

// An AVL tree whose nodes never change, so copies may be used on different threads. A pointer that
// it gives is good until that entry is replaced or erased.
template <typename Key, typename Value>
class SharedMap {
 public:
  using Entry = std::pair<const Key, Value>;

  size_t size() const { return size_; }
  int height() const { return Height(root_); }

  // The first entry whose key is not less, or null.
  const Entry* LowerBound(const Key& key) const {
    const Entry* found = nullptr;
    for (const Node* node = root_.get(); node != nullptr;) {
      const bool is_less = node->entry->first < key;
      if (!is_less) found = node->entry.get();
      node = (is_less ? node->right : node->left).get();
    }
    return found;
  }

  const Value* Find(const Key& key) const {
    const Entry* found = LowerBound(key);
    return found == nullptr || key < found->first ? nullptr : &found->second;
  }

  // In the order of their keys.
  std::vector<Value> Values() const {
    std::vector<Value> values;
    values.reserve(size_);
    Visit(root_, [&](const EntryPtr& entry) { values.push_back(entry->second); });
    return values;
  }

  // The entries whose values pass, in linear time.
  template <typename Test>
  SharedMap Where(const Test& passes) const {
    std::vector<EntryPtr> entries;
    Visit(root_, [&](const EntryPtr& entry) {
      if (passes(entry->second)) entries.push_back(entry);
    });
    SharedMap part;
    part.root_ = FromSorted(entries);
    part.size_ = entries.size();
    return part;
  }

  void Put(Key key, Value value) {
    const bool is_new = Find(key) == nullptr;
    root_ = With(root_, std::make_shared<const Entry>(std::move(key), std::move(value)));
    if (is_new) ++size_;
  }

  // Whether it was there.
  bool Erase(const Key& key) {
    if (Find(key) == nullptr) return false;
    root_ = Without(root_, key);
    --size_;
    return true;
  }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;
  using EntryPtr = std::shared_ptr<const Entry>;

  struct Node {
    Tree left;
    EntryPtr entry;
    Tree right;
    int height = 1;
  };

  static int Height(const Tree& tree) { return tree ? tree->height : 0; }

  static Tree Join(const Tree& left, const EntryPtr& entry, const Tree& right) {
    return std::make_shared<const Node>(
        Node{left, entry, right, 1 + std::max(Height(left), Height(right))});
  }

  // The heights of the sides differ by two at most.
  static Tree Balance(const Tree& left, const EntryPtr& entry, const Tree& right) {
    if (Height(left) > Height(right) + 1) {
      const Tree& inner = left->right;
      if (Height(left->left) >= Height(inner)) {
        return Join(left->left, left->entry, Join(inner, entry, right));
      }
      return Join(Join(left->left, left->entry, inner->left), inner->entry,
                  Join(inner->right, entry, right));
    }
    if (Height(right) > Height(left) + 1) {
      const Tree& inner = right->left;
      if (Height(right->right) >= Height(inner)) {
        return Join(Join(left, entry, inner), right->entry, right->right);
      }
      return Join(Join(left, entry, inner->left), inner->entry,
                  Join(inner->right, right->entry, right->right));
    }
    return Join(left, entry, right);
  }

  static Tree With(const Tree& tree, const EntryPtr& entry) {
    if (!tree) return Join(nullptr, entry, nullptr);
    const Key& here = tree->entry->first;
    if (entry->first < here) return Balance(With(tree->left, entry), tree->entry, tree->right);
    if (here < entry->first) return Balance(tree->left, tree->entry, With(tree->right, entry));
    return Join(tree->left, entry, tree->right);
  }

  // The key is in the tree.
  static Tree Without(const Tree& tree, const Key& key) {
    const Key& here = tree->entry->first;
    if (key < here) return Balance(Without(tree->left, key), tree->entry, tree->right);
    if (here < key) return Balance(tree->left, tree->entry, Without(tree->right, key));
    if (!tree->right) return tree->left;
    const Node* next = tree->right.get();
    while (next->left) next = next->left.get();
    return Balance(tree->left, next->entry, Without(tree->right, next->entry->first));
  }

  static Tree FromSorted(std::span<const EntryPtr> entries) {
    if (entries.empty()) return nullptr;
    const size_t middle = entries.size() / 2;
    return Join(FromSorted(entries.first(middle)), entries[middle],
                FromSorted(entries.subspan(middle + 1)));
  }

  template <typename Visitor>
  static void Visit(const Tree& tree, const Visitor& visit) {
    if (!tree) return;
    Visit(tree->left, visit);
    visit(tree->entry);
    Visit(tree->right, visit);
  }

  Tree root_;
  size_t size_ = 0;
};

}  // namespace weir
