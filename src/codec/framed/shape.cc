#include "codec/framed/shape.h"

#include <unordered_map>

namespace weir::codec {
namespace {

using Edges = std::vector<std::vector<size_t>>;

// Clears the mark of each node that has no edge to a node that keeps its own.
void PeelLeaves(const Edges& edges, const Edges& reversed, std::deque<Shape>& shapes) {
  std::vector<size_t> left(edges.size());
  std::vector<size_t> leaves;
  for (size_t node = 0; node < edges.size(); ++node) {
    left[node] = edges[node].size();
    if (left[node] == 0) leaves.push_back(node);
  }
  while (!leaves.empty()) {
    const size_t leaf = leaves.back();
    leaves.pop_back();
    shapes[leaf].recursive = false;
    for (const size_t node : reversed[leaf]) {
      if (--left[node] == 0) leaves.push_back(node);
    }
  }
}

}  // namespace

const Shape& Shape::Unwrapped() const {
  if (kind == Kind::kWrapper && !recursive) return members.at(0).shape->Unwrapped();
  if (kind != Kind::kUnion) return *this;
  const Shape* only = nullptr;
  for (const Member& branch : members) {
    if (branch.shape->kind == Kind::kNull) continue;
    if (only != nullptr) return *this;
    only = branch.shape;
  }
  return only != nullptr ? *only : *this;
}

// What is left after peeling from both ends is on a cycle, or between two.
void WriterSchema::MarkRecursion() {
  std::unordered_map<const Shape*, size_t> index_of;
  for (Shape& shape : shapes) {
    shape.recursive = true;
    index_of.emplace(&shape, index_of.size());
  }
  Edges down(shapes.size());
  Edges up(shapes.size());
  for (size_t node = 0; node < shapes.size(); ++node) {
    for (const Shape::Member& member : shapes[node].members) {
      down[node].push_back(index_of.at(member.shape));
      up[down[node].back()].push_back(node);
    }
  }
  PeelLeaves(down, up, shapes);
  PeelLeaves(up, down, shapes);
}

}  // namespace weir::codec
