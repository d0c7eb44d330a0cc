#include "runtime/exec/graph/nodes.h"

#include <functional>
#include <optional>
#include <queue>
#include <unordered_map>
#include <utility>

#include "gpupart/view.h"
#include "runtime/exec/base/errors.h"
#include "runtime/exec/base/releases.h"

// It is null where the library is too old to have it.
#pragma weak cudaFuncGetParamInfo

namespace gpupart::exec {
namespace {

using Handles = std::vector<cudaGraphNode_t>;

constexpr OpaqueNode unreadable{"a node that CUDA does not describe"};
constexpr OpaqueNode unknown_kernel{"a kernel that gpupart cannot name"};
constexpr OpaqueNode other_type{"an allocation, a condition or a semaphore"};

/// `list(array, &count)` is a call of CUDA's that gives only the count if the array is null.
template <typename List>
std::optional<Handles> read_handles(List list) {
    std::size_t count = 0;
    if (list(nullptr, &count) != cudaSuccess) return std::nullopt;
    Handles handles(count);
    if (count > 0 && list(handles.data(), &count) != cudaSuccess) return std::nullopt;
    return handles;
}

/// CUDA refuses this if an edge is more than a plain dependency, as for a programmatic launch.
std::optional<Handles> dependencies_of(cudaGraphNode_t node) {
    return read_handles([&](cudaGraphNode_t* found, std::size_t* count) {
#if CUDART_VERSION >= 13000
        return cudaGraphNodeGetDependencies(node, found, nullptr, count);
#else
        return cudaGraphNodeGetDependencies(node, found, count);
#endif
    });
}

/// A node of one graph, which names the others by their places in CUDA's list.
struct Vertex {
    std::vector<std::size_t> dependencies, dependents;
    std::size_t awaited = 0;
    std::size_t end = 0;  ///< The place in the listing of the node, or of its graph's last.
};

/// Returns nothing if the dependencies cannot be read.
std::optional<std::vector<Vertex>> vertices_of(const Handles& nodes) {
    std::unordered_map<cudaGraphNode_t, std::size_t> places;
    for (std::size_t i = 0; i < nodes.size(); ++i) places[nodes[i]] = i;
    std::vector<Vertex> vertices(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const std::optional<Handles> dependencies = dependencies_of(nodes[i]);
        if (!dependencies) return std::nullopt;
        for (cudaGraphNode_t earlier : *dependencies) {
            vertices[i].dependencies.push_back(places.at(earlier));
            vertices[places.at(earlier)].dependents.push_back(i);
        }
        vertices[i].awaited = dependencies->size();
    }
    return vertices;
}

/// The sizes that a file has registered are sure to be nvcc's only if the kernel has a clone.
std::optional<std::vector<std::size_t>> parameter_sizes(const Function& function) {
    if (function.kernel && function.kernel->clone) return function.kernel->parameter_sizes;
    std::vector<std::size_t> sizes;
    std::size_t offset = 0, size = 0;
    while (cudaFuncGetParamInfo &&
           cudaFuncGetParamInfo(function.stub, sizes.size(), &offset, &size) == cudaSuccess)
        sizes.push_back(size);
    const bool takes_nothing = function.kernel && function.kernel->parameter_sizes.empty();
    return sizes.empty() && !takes_nothing ? std::nullopt : std::optional(sizes);
}

/// An attribute that CUDA does not know cannot have been set.
LaunchForm form_of(cudaGraphNode_t node) {
    constexpr auto device_updatable = cudaLaunchAttributeID(13);  // CUDA 12.4 has added it.
    const auto get = [&](cudaLaunchAttributeID attribute) {
        cudaLaunchAttributeValue value{};
        cudaGraphKernelNodeGetAttribute(node, attribute, &value);
        return value;
    };
    const auto cluster = get(cudaLaunchAttributeClusterDimension).clusterDim;
    if (cluster.x > 1 || cluster.y > 1 || cluster.z > 1 || get(device_updatable).pad[0] != 0)
        return LaunchForm::other;
    return get(cudaLaunchAttributeCooperative).cooperative ? LaunchForm::cooperative
                                                           : LaunchForm::plain;
}

/// `make` turns the parameters into the node's work.
template <typename Parameters, typename Make>
NodeWork read(cudaError_t (*get)(cudaGraphNode_t, Parameters*), cudaGraphNode_t node, Make make,
              OpaqueNode otherwise = unreadable) {
    Parameters parameters{};
    return get(node, &parameters) == cudaSuccess ? NodeWork(make(parameters)) : otherwise;
}

NodeWork read_work(cudaGraphNode_t node, cudaGraphNodeType type) {
    const auto as_it_is = [](const auto& parameters) { return parameters; };
    const auto checked = [](const auto& parameters) { return work_of(parameters); };
    switch (type) {
    case cudaGraphNodeTypeKernel:
        return read(cudaGraphKernelNodeGetParams, node, checked, unknown_kernel);
    case cudaGraphNodeTypeMemcpy:
        return read(cudaGraphMemcpyNodeGetParams, node, checked);
    case cudaGraphNodeTypeMemset:
        return read(cudaGraphMemsetNodeGetParams, node, as_it_is);
    case cudaGraphNodeTypeHost:
        return read(cudaGraphHostNodeGetParams, node, as_it_is);
    case cudaGraphNodeTypeEventRecord:
        return read(cudaGraphEventRecordNodeGetEvent, node,
                    [](cudaEvent_t event) { return RecordNode{event}; });
    case cudaGraphNodeTypeWaitEvent:
        return read(cudaGraphEventWaitNodeGetEvent, node,
                    [](cudaEvent_t event) { return WaitNode{event}; });
    case cudaGraphNodeTypeEmpty:
        return {};
    default:
        return other_type;
    }
}

void read_child(cudaGraph_t graph, Listing& listing);

/// Fills in the listing's last node.
void read_node(cudaGraphNode_t handle, Listing& listing) {
    GraphNode& node = listing.nodes.back();
    node = {handle, unreadable};
    cudaGraphNodeType type{};
    cudaGraph_t child = nullptr;
    if (cudaGraphNodeGetType(handle, &type) != cudaSuccess) return;
    if (type == cudaGraphNodeTypeMemAlloc) register_private_addresses();
    if (type != cudaGraphNodeTypeGraph) {
        node.work = read_work(handle, type);
        if (type == cudaGraphNodeTypeKernel) node.form = form_of(handle);
    } else if (cudaGraphChildGraphNodeGetGraph(handle, &child) == cudaSuccess) {
        read_child(child, listing);
    }
}

/// Makes the listing's last node the graph's, and adds the graph's nodes. They keep to CUDA's order
/// where the dependencies allow it, since that is the order of the program's own calls.
void read_child(cudaGraph_t graph, Listing& listing) {
    const std::size_t start = listing.nodes.size() - 1;
    const std::optional<Handles> nodes =
        read_handles([&](cudaGraphNode_t* found, std::size_t* count) {
            return cudaGraphGetNodes(graph, found, count);
        });
    std::optional<std::vector<Vertex>> read = nodes ? vertices_of(*nodes) : std::nullopt;
    if (!nodes || !read) {
        listing.nodes[start].work = nodes ? OpaqueNode{"a programmatic dependency"} : unreadable;
        return;
    }
    std::vector<Vertex>& vertices = *read;
    const auto add_node_after = [&](const std::vector<std::size_t>& earlier) {
        Dependencies& distances = listing.dependencies.emplace_back();
        for (const std::size_t each : earlier)
            distances.push_back(listing.nodes.size() - vertices[each].end);
        if (earlier.empty()) distances.push_back(listing.nodes.size() - start);
        listing.nodes.emplace_back();
    };
    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
    std::vector<std::size_t> leaves;
    for (std::size_t i = 0; i < vertices.size(); ++i) {
        if (vertices[i].awaited == 0) ready.push(i);
        if (vertices[i].dependents.empty()) leaves.push_back(i);
    }
    while (!ready.empty()) {
        const std::size_t next = ready.top();
        ready.pop();
        listing.only_order = listing.only_order && ready.empty();
        add_node_after(vertices[next].dependencies);
        read_node((*nodes)[next], listing);
        vertices[next].end = listing.nodes.size() - 1;
        for (const std::size_t later : vertices[next].dependents) {
            if (--vertices[later].awaited == 0) ready.push(later);
        }
    }
    add_node_after(leaves);
    listing.nodes[start].work = ChildNode{listing.nodes.size() - start - 1};
}

}  // namespace

Listing read_graph(cudaGraph_t graph) {
    Listing listing;
    listing.nodes.emplace_back();
    listing.dependencies.emplace_back();
    attempt([&] {
        read_child(graph, listing);
        return cudaSuccess;
    });
    return listing;
}

NodeWork work_of(const cudaKernelNodeParams& launch) {
    const Function function = find_function(launch.func);
    std::optional<std::vector<std::size_t>> sizes;
    attempt([&] {
        sizes = parameter_sizes(function);
        return cudaSuccess;
    });
    if (!sizes) return unknown_kernel;
    if (!sizes->empty() && !launch.kernelParams)
        return OpaqueNode{"a launch with packed arguments"};
    KernelNode node{function, launch.gridDim, launch.blockDim, launch.sharedMemBytes, {}};
    for (std::size_t i = 0; i < sizes->size(); ++i) {
        const char* const value = static_cast<const char*>(launch.kernelParams[i]);
        node.arguments.emplace_back(value, value + (*sizes)[i]);
    }
    return node;
}

/// In a stream, CUDA would read or write pageable memory during the call, and not in its turn.
NodeWork work_of(const cudaMemcpy3DParms& copy) {
    if (!copy.srcArray && !copy.dstArray) return copy;
    const void* const other = copy.srcArray ? copy.dstPtr.ptr : copy.srcPtr.ptr;
    cudaPointerAttributes attributes{};
    if (other) attempt([&] { return cudaPointerGetAttributes(&attributes, other); });
    if (!other || attributes.type != cudaMemoryTypeUnregistered) return copy;
    return OpaqueNode{"a copy between a CUDA array and pageable memory"};
}

NodeWork work_of(const cudaGraphNodeParams& node) {
    const cudaKernelNodeParamsV2& launch = node.kernel;
    const cudaMemsetParamsV2& set = node.memset;
    switch (node.type) {
    case cudaGraphNodeTypeKernel:
        return work_of(cudaKernelNodeParams{launch.func, launch.gridDim, launch.blockDim,
                                            launch.sharedMemBytes, launch.kernelParams,
                                            launch.extra});
    case cudaGraphNodeTypeMemcpy:
        return work_of(node.memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
        return cudaMemsetParams{set.dst,         set.pitch, set.value,
                                set.elementSize, set.width, set.height};
    case cudaGraphNodeTypeHost:
        return cudaHostNodeParams{node.host.fn, node.host.userData};
    case cudaGraphNodeTypeEventRecord:
        return RecordNode{node.eventRecord.event};
    case cudaGraphNodeTypeWaitEvent:
        return WaitNode{node.eventWait.event};
    case cudaGraphNodeTypeEmpty:
        return {};
    default:
        return other_type;
    }
}

}  // namespace gpupart::exec
