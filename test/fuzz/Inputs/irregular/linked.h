// The steps that build, read and write structures of pointers: lists, trees and a jagged array.
#pragma once

#include "changes.h"

__global__ void link_nodes(Node* nodes, const int* permutation, const int* holey, int n) {
    const int i = thread_index();
    if (i >= n) return;
    nodes[i].next = nodes + permutation[i];
    nodes[i].left = unsigned(holey[i]) < unsigned(n) ? nodes + holey[i] : nullptr;
    nodes[i].right = 2 * i + 2 < n ? nodes + 2 * i + 2 : nullptr;
}

__global__ void set_values(Node* nodes, const unsigned* in, int n) {
    const int i = thread_index();
    if (i < n) nodes[i].value = in[i];
}

__global__ void walk(const Node* nodes, unsigned* out, int hops, int n) {
    const int i = thread_index();
    if (i >= n) return;
    const Node* node = nodes + i;
    for (int hop = 0; hop < hops; hop++, node = node->next) out[i] = 5 * out[i] + node->value;
}

__global__ void search(const Node* root, const unsigned* in, unsigned* out, int n) {
    const int i = thread_index();
    if (i >= n) return;
    unsigned sum = in[i];
    int depth = 0;
    for (const Node* node = root; node && depth < 8; depth++) {
        sum += node->value;
        node = in[i] >> depth & 1 ? node->left : node->right;
    }
    out[i] = sum;
}

__device__ unsigned sum_below(const Node* node, int depth) {
    if (!node || depth == 0) return 1;
    return node->value + 3 * sum_below(node->left, depth - 1) + sum_below(node->right, depth - 1);
}

__global__ void sum_trees(const Node* nodes, unsigned* out, int n) {
    const int i = thread_index();
    if (i < n) out[i] = sum_below(nodes + i, 3);
}

__global__ void write_to_next(Node* nodes, const unsigned* in, int n) {
    const int i = thread_index();
    if (i < n) nodes[i].next->value += in[i];
}

__global__ void add_to_left(Node* nodes, const unsigned* in, int n) {
    const int i = thread_index();
    if (i < n && nodes[i].left) atomicAdd(&nodes[i].left->value, in[i]);
}

__global__ void swap_children(Node* nodes, const unsigned* in, int n) {
    const int i = thread_index();
    if (i >= n || in[i] % 2 == 0) return;
    Node* node = nodes[i].next;
    Node* left = node->left;
    node->left = node->right;
    node->right = left;
}

__global__ void point_at_rows(unsigned** rows, unsigned* even, unsigned* odd, int shift,
                              int count) {
    const int r = thread_index();
    if (r < count) rows[r] = (r % 2 ? odd : even) + (r + shift) % count * row_length;
}

__global__ void read_rows(unsigned* const* rows, unsigned* out, int n) {
    const int i = thread_index();
    if (i < n) out[i] += rows[i / row_length][i % row_length];
}

__global__ void write_rows(unsigned* const* rows, const unsigned* in, int n) {
    const int i = thread_index();
    if (i < n) rows[i / row_length][i % row_length] ^= in[i] + i;
}

inline void link_on_host(Scene& s, Random& random) {
    const std::vector<int> next = random_permutation(random, s.n);
    const Band band(random, s.n);
    Node* const base = s.nodes;
    std::vector<Node> nodes(s.n);
    for (int i = 0; i < s.n; i++) {
        nodes[i] = {base + next[i], random.one_in(4) ? nullptr : base + band.near(i, i),
                    2 * i + 1 < s.n ? base + 2 * i + 1 : nullptr, random.bits()};
    }
    s.upload(s.nodes, nodes);
}

inline void link_by_kernel(Scene& s, Random& random) {
    Array<int>& permutation = s.permutations[usual(random)];
    s.launch({&permutation, &s.holey}, {&s.nodes}, link_nodes, s.nodes, permutation, s.holey, s.n);
}

inline void point_on_host(Scene& s, Random& random) {
    std::vector<unsigned*> rows;
    for (const int piece : random_permutation(random, s.jagged.count()))
        rows.push_back(s.data[random.below(2)].get() + piece * row_length);
    s.upload(s.jagged, rows);
}

inline void point_by_kernel(Scene& s, Random& random) {
    s.launch({}, {&s.jagged}, point_at_rows, s.jagged, s.data[0], s.data[1], random.below(s.n),
             s.jagged.count());
}

inline void change_nodes(Scene& s, Random& random) {
    Array<unsigned>& in = s.data[random.below(3)];
    s.launch({&in}, {&s.nodes},
             random.among({set_values, write_to_next, add_to_left, swap_children}), s.nodes, in,
             s.n);
}

inline void walk_lists(Scene& s, Random& random) {
    Array<unsigned>& out = s.data[random.below(3)];
    s.launch({&s.nodes}, {&out}, walk, s.nodes, out, 1 + random.below(4), s.n);
}

inline void search_tree(Scene& s, Random& random) {
    const Flow flow(s, random);
    s.launch({&s.nodes, flow.in}, {flow.out}, search, s.nodes.get() + random.below(4), *flow.in,
             *flow.out, s.n);
}

inline void sum_subtrees(Scene& s, Random& random) {
    Array<unsigned>& out = s.data[random.below(3)];
    s.launch({&s.nodes}, {&out}, sum_trees, s.nodes, out, s.n);
}

inline void read_jagged(Scene& s, Random&) {
    s.launch({&s.jagged, &s.data[0], &s.data[1]}, {&s.data[2]}, read_rows, s.jagged, s.data[2],
             s.n);
}

inline void write_jagged(Scene& s, Random&) {
    s.launch({&s.jagged, &s.data[2]}, {&s.data[0], &s.data[1]}, write_rows, s.jagged, s.data[2],
             s.n);
}

inline const Step linked_changes[] = {STEP(link_on_host),  STEP(link_by_kernel),
                                      STEP(point_on_host), STEP(point_by_kernel),
                                      STEP(change_nodes),  STEP(change_nodes)};
inline const Step linked_steps[] = {STEP(walk_lists),  STEP(search_tree),  STEP(sum_subtrees),
                                    STEP(read_jagged), STEP(write_jagged), STEP(change_nodes)};
