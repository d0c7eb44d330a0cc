// Runs the scenarios of irregular.py. A seed fixes a scenario: its arrays, a few launches that it
// keeps repeating, as a solver does, and the steps that change their arrays in between.
//
//     PROGRAM FIRST_SEED COUNT [STEP...]
//
// If steps are given, the others are left out. Each step has random numbers of its own, so that
// leaving one out does not change the rest. The output must not depend on the machine.
#pragma once

#include <iterator>
#include <set>

#include "changes.h"
#include "linked.h"
#include "unknown.h"

constexpr int step_count = 40;

/// The parameters of the generated kernels. Only the first `rows` rows have a thread.
#define PARAMETERS                                                                     \
    const int *indices, const int *permutation, const int *starts, const int *holey,   \
        const int *lists, const int *counts, const float *weights, const unsigned *in, \
        unsigned *out, unsigned *wide, int n, int rows, int p, int q

struct Generated {
    const char* name;
    void (*kernel)(PARAMETERS);
    bool strides;  ///< Any grid will do.
};

__global__ void stir(const unsigned* in, unsigned* out, int n) {
    const int i = thread_index();
    if (i < n) out[i] = (out[i] ^ out[i] >> 15) * 2654435761U + in[i] + i;
}

__global__ void smooth(const unsigned* in, unsigned* out, int n) {
    const int i = thread_index();
    if (i > 0 && i < n - 1) out[i] = in[i - 1] + 3 * in[i] + 5 * in[i + 1] + i;
}

__global__ void fold_wide(const unsigned* wide, unsigned* out, int n) {
    const int i = thread_index();
    if (i >= n) return;
    for (int k = 0; k < slots; k++) out[i] = 7 * out[i] + wide[slots * i + k];
}

inline std::vector<unsigned> random_data(Random& random, int count) {
    std::vector<unsigned> values(count);
    for (unsigned& value : values) value = random.bits();
    return values;
}

inline void regular_kernel(Scene& s, Random& random) {
    const Flow flow(s, random);
    if (random.one_in(4)) return s.launch({&s.wide}, {flow.out}, fold_wide, s.wide, *flow.out, s.n);
    s.launch({flow.in}, {flow.out}, random.among({stir, smooth}), *flow.in, *flow.out, s.n);
}

inline void transfer_data(Scene& s, Random& random) {
    const Flow flow(s, random);
    const Span span(random, s.n);
    switch (random.below(3)) {
    case 0:
        return s.upload(*flow.out, random_data(random, span.count), span.first);
    case 1:
        return s.fill(*flow.out, random.below(256), span.first, std::min(span.count, 99));
    default:
        return s.copy(*flow.out, span.first, *flow.in, s.n - span.count, span.count);
    }
}

inline void reallocate(Scene& s, Random& random) {
    Memory& memory = s.any(random);
    s.reallocate(memory);
    if (&memory == &s.nodes) link_by_kernel(s, random);
    if (&memory == &s.data[0] || &memory == &s.data[1]) point_on_host(s, random);
}

inline void print_data(Scene& s, Random& random) { s.print("data", s.data[random.below(3)]); }

inline const Step regular_steps[] = {STEP(regular_kernel), STEP(regular_kernel),
                                     STEP(regular_kernel), STEP(transfer_data),
                                     STEP(reallocate),     STEP(print_data)};

/// `fixed` gives the same numbers at each repeat of a launch, and `fresh` sometimes changes one.
inline void launch_generated(Scene& s, const Generated& generated, Random& fixed, Random& fresh) {
    auto source = [&]() -> Random& { return fresh.one_in(40) ? (fixed.bits(), fresh) : fixed; };
    const Flow flow(s, fixed);
    Array<int>& indices = s.indices[usual(source())];
    Array<int>& permutation = s.permutations[usual(source())];
    Array<int>& starts = s.starts[usual(source())];
    const int p = source().below(s.n), q = 1 + source().below(3);
    const int rows = s.n - source().among({0, 0, 0, 5, s.n / 3});
    const int block = source().among({32, 64, 96});
    const int few = source().among({8, 13, 200});
    const int blocks = generated.strides ? few : (rows + block - 1) / block;
    s.run({&indices, &permutation, &starts, &s.holey, &s.lists, &s.counts, &s.weights, flow.in},
          {flow.out, &s.wide}, [&](cudaStream_t stream) {
              generated.kernel<<<blocks, block, 0, stream>>>(indices, permutation, starts, s.holey,
                                                             s.lists, s.counts, s.weights, *flow.in,
                                                             *flow.out, s.wide, s.n, rows, p, q);
          });
}

inline void set_up(Scene& s, Random& random) {
    for (auto& array : s.indices) s.upload(array, random_indices(random, s.n));
    for (auto& array : s.permutations) s.upload(array, random_permutation(random, s.n));
    for (auto& array : s.starts) s.upload(array, random_starts(random, s.n));
    for (auto& array : s.data) s.upload(array, random_data(random, s.n));
    s.upload(s.wide, random_data(random, slots * s.n));
    upload_holey(s, random);
    upload_lists(s, random);
    link_on_host(s, random);
    point_on_host(s, random);
}

inline void print_all(Scene& s) {
    for (auto& array : s.data) s.print("data", array);
    for (auto& array : s.indices) s.print("indices", array);
    for (auto& array : s.permutations) s.print("permutation", array);
    for (auto& array : s.starts) s.print("starts", array);
    s.print("wide", s.wide);
    s.print("holey", s.holey);
    s.print("counts", s.counts);
    unsigned long long sum = 0;
    for (const Node& node : s.download(s.nodes, 0, s.n)) {
        sum = 3 * sum + node.value;
        for (const Node* link : {node.next, node.left, node.right})
            sum = 3 * sum + (link ? link - s.nodes.get() : -1);
    }
    std::printf("  nodes: %016llx\n", sum);
}

template <std::size_t N>
void run_one_of(const Step (&steps)[N], Scene& scene, Random& random) {
    const Step& step = steps[random.below(N)];
    std::printf("%s\n", step.name);
    step.run(scene, random);
}

inline void run_scenario(int seed, const std::vector<Generated>& kernels,
                         const std::set<int>& only) {
    Random random(seed);
    Scene scene(random);
    std::printf("scenario %d: %d rows\n", seed, scene.n);
    set_up(scene, random);
    // A third of the scenarios repeat only generated kernels, and so mostly test inspection.
    const int kinds = random.among({2, 4, 4}), repeated = 1 + random.below(3);
    const int changes_in_ten = random.among({1, 2, 3});
    const unsigned first_repeated = random.bits();

    for (int step = 0; step < step_count; step++) {
        Random fresh(random.bits());
        if (!only.empty() && !only.count(step)) continue;
        std::printf("step %d: ", step);
        scene.choose_stream(fresh);
        Random fixed(first_repeated + fresh.below(repeated));
        const int choice = fresh.below(10), kind = fixed.below(kinds);
        if (choice < changes_in_ten && kinds > 2 && fresh.one_in(4)) {
            run_one_of(linked_changes, scene, fresh);
        } else if (choice < changes_in_ten) {
            run_one_of(changes, scene, fresh);
        } else if (choice >= 8) {
            run_one_of(regular_steps, scene, fresh);
        } else if (kind == 2) {
            run_one_of(unknown_steps, scene, fixed);
        } else if (kind == 3) {
            run_one_of(linked_steps, scene, fixed);
        } else {
            const Generated& generated = kernels[fixed.below(int(kernels.size()))];
            std::printf("%s\n", generated.name);
            // The runtime inspects again only once the indices have rested for some launches.
            const int repeats = fresh.among({1, 1, 2, 4});
            for (int repeat = 0; repeat < repeats; repeat++) {
                Random same = fixed;
                launch_generated(scene, generated, same, fresh);
            }
        }
    }
    print_all(scene);
}

inline int run_scenarios(int argc, char** argv, const std::vector<Generated>& kernels) {
    if (argc < 3) {
        std::fprintf(stderr, "usage: %s FIRST_SEED COUNT [STEP...]\n", argv[0]);
        return 2;
    }
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // The last line then names the step that has failed.
    const int first = std::atoi(argv[1]), count = std::atoi(argv[2]);
    std::set<int> only;
    for (int i = 3; i < argc; i++) only.insert(std::atoi(argv[i]));
    for (int seed = first; seed < first + count; seed++) run_scenario(seed, kernels, only);
    return 0;
}
