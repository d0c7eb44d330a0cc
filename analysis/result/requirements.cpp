#include "analysis/result/requirements.h"

namespace gpupart::analysis {
namespace {

enum Memory { known, hidden };

struct Row {
    Service service;
    Memory memory;
    const char *kind, *message, *advice;
};

constexpr Row table[] = {
#define NEED(name, service, ...) {Service::service, __VA_ARGS__},
#include "analysis/result/requirements.def"
};

const Row& row_of(Need need) { return table[static_cast<int>(need)]; }

}  // namespace

Service service_of(Need need) { return row_of(need).service; }

bool hides_memory(Need need) { return row_of(need).memory == hidden; }

Remark describe(Need need, const std::string& subject) {
    const Row& row = row_of(need);
    const bool is_fault = need == Need::unset_read || need == Need::undefined_constant;
    return {row.kind, with_subject(row.message, subject), row.advice, {}, is_fault};
}

}  // namespace gpupart::analysis
