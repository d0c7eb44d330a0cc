#include "analysis/isl_support.h"

#include <isl/constraint.h>
#include <isl/options.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <sstream>

#include "analysis/names.h"

namespace gpupart::analysis {
namespace {

/// Takes over the result of a C call, which is null if the call ran past the quota.
template <typename Raw>
auto checked(Raw* raw) {
    if (!raw) throw TooComplex();
    return isl::manage(raw);
}

unsigned checked_size(isl_size size) {
    if (size < 0) throw TooComplex();
    return size;
}

isl_val* to_isl(isl_ctx* context, Int value) {
    const Int size = magnitude(value);
    const std::array<std::uint64_t, 2> chunks = {static_cast<std::uint64_t>(size),
                                                 static_cast<std::uint64_t>(size >> 64)};
    isl_val* result =
        isl_val_int_from_chunks(context, chunks.size(), sizeof(chunks[0]), chunks.data());
    return value < 0 ? isl_val_neg(result) : result;
}

Int from_isl(isl_val* raw) {
    const isl::val value = checked(raw);
    std::array<std::uint64_t, 2> chunks = {};
    if (checked_size(isl_val_n_abs_num_chunks(value.get(), sizeof(chunks[0]))) > chunks.size())
        throw TooComplex();
    isl_val_get_abs_num_chunks(value.get(), sizeof(chunks[0]), chunks.data());
    if (chunks[1] >> 56 != 0) throw TooComplex();
    const Int size = (Int(chunks[1]) << 64) | chunks[0];
    return value.is_neg() ? -size : size;
}

}  // namespace

IslContext::IslContext(unsigned long operations) : context_(isl_ctx_alloc()) {
    isl_options_set_on_error(context_, ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(context_, operations);
}

IslContext::~IslContext() { isl_ctx_free(context_); }

void IslContext::resume() const {
    isl_ctx_resume(context_);
    isl_ctx_reset_error(context_);
    isl_ctx_reset_operations(context_);
}

TermSpace::TermSpace(const IslContext& context, std::vector<TermId> parameters,
                     std::vector<TermId> dimensions, Names& names)
    : parameters_(std::move(parameters)), dimensions_(std::move(dimensions)) {
    isl_space* space = isl_space_set_alloc(context.get(), parameters_.size(), dimensions_.size());
    for (unsigned i = 0; i < parameters_.size(); i++) {
        const std::string& name = names.of(parameters_[i]);
        space = isl_space_set_dim_name(space, isl_dim_param, i, name.c_str());
        parameter_named_.emplace(name, parameters_[i]);
    }
    for (unsigned i = 0; i < dimensions_.size(); i++)
        space = isl_space_set_dim_name(space, isl_dim_set, i, names.of(dimensions_[i]).c_str());
    space_ = checked(space);
}

isl::aff TermSpace::affine(const Polynomial& value) const {
    // Whatever the space lacks would count as zero, and make a footprint too small.
    for (const auto& [monomial, factor] : value.summands())
        if (monomial.size() > 1 ||
            (monomial.size() == 1 && !llvm::is_contained(parameters_, monomial[0]) &&
             !llvm::is_contained(dimensions_, monomial[0])))
            throw TooComplex();

    isl_ctx* context = space_.ctx().get();
    isl_aff* result = isl_aff_zero_on_domain(isl_local_space_from_space(space_.copy()));
    result = isl_aff_set_constant_val(result, to_isl(context, value.constant_part()));
    const auto place = [&](isl_dim_type type, const std::vector<TermId>& ids) {
        for (unsigned i = 0; i < ids.size(); i++)
            if (const Int factor = value.coefficient({ids[i]}); factor != 0)
                result = isl_aff_set_coefficient_val(result, type, i, to_isl(context, factor));
    };
    place(isl_dim_param, parameters_);
    place(isl_dim_in, dimensions_);
    return checked(result);
}

isl::set TermSpace::nonnegative(const Polynomial& value) const {
    return checked(isl_basic_set_from_constraint(isl_inequality_from_aff(affine(value).release())));
}

isl::set TermSpace::zero(const Polynomial& value) const {
    return checked(isl_aff_zero_basic_set(affine(value).release()));
}

isl::map TermSpace::image(const std::vector<Polynomial>& values, const std::string& name) const {
    isl::aff_list list(space_.ctx(), static_cast<int>(values.size()));
    for (const Polynomial& value : values) list = list.add(affine(value));
    const isl::space space = name.empty() ? space_.add_unnamed_tuple(values.size())
                                          : space_.add_named_tuple(name, values.size());
    return isl::multi_aff(space, list).as_map();
}

isl::set TermSpace::embed(const isl::set& set, const std::vector<TermId>& dimensions) const {
    return image({dimensions.begin(), dimensions.end()}, "").intersect_range(set).domain();
}

std::vector<TermSpace::Row> TermSpace::rows(const isl::basic_set& set) const {
    const std::unique_ptr<isl_constraint_list, decltype(&isl_constraint_list_free)> list(
        isl_basic_set_get_constraint_list(set.get()), isl_constraint_list_free);
    const unsigned count = checked_size(isl_constraint_list_size(list.get()));
    const unsigned parameters = checked_size(isl_basic_set_dim(set.get(), isl_dim_param));
    const bool has_dimension = isl_basic_set_dim(set.get(), isl_dim_set) > 0;

    std::vector<Row> result;
    for (unsigned i = 0; i < count; i++) {
        const std::unique_ptr<isl_constraint, decltype(&isl_constraint_free)> row(
            isl_constraint_list_get_at(list.get(), i), isl_constraint_free);
        const auto factor = [&](isl_dim_type type, unsigned position) {
            return from_isl(isl_constraint_get_coefficient_val(row.get(), type, position));
        };
        Polynomial rest = from_isl(isl_constraint_get_constant_val(row.get()));
        for (unsigned p = 0; p < parameters; p++) {
            const TermId id =
                parameter_named_.at(isl_basic_set_get_dim_name(set.get(), isl_dim_param, p));
            rest += Polynomial({id}, factor(isl_dim_param, p));
        }
        result.push_back({has_dimension ? factor(isl_dim_set, 0) : 0, std::move(rest),
                          isl_constraint_is_equality(row.get()) == isl_bool_true});
    }
    return result;
}

std::vector<isl::basic_set> pieces_of(const isl::set& set) {
    std::vector<isl::basic_set> pieces;
    const std::unique_ptr<isl_basic_set_list, decltype(&isl_basic_set_list_free)> list(
        isl_set_get_basic_set_list(set.get()), isl_basic_set_list_free);
    const unsigned count = checked_size(isl_basic_set_list_size(list.get()));
    pieces.reserve(count);
    for (unsigned i = 0; i < count; i++)
        pieces.push_back(checked(isl_basic_set_list_get_at(list.get(), i)));
    return pieces;
}

unsigned count_pieces(const isl::set& set) { return checked_size(isl_set_n_basic_set(set.get())); }

bool has_existentials(const isl::basic_set& set) {
    return checked_size(isl_basic_set_dim(set.get(), isl_dim_div)) > 0;
}

isl::basic_set shadow_on(const isl::basic_set& set, unsigned dimension) {
    const unsigned after = checked_size(isl_basic_set_dim(set.get(), isl_dim_set)) - dimension - 1;
    isl_basic_set* result = isl_basic_set_remove_divs(set.copy());
    result = isl_basic_set_remove_dims(result, isl_dim_set, dimension + 1, after);
    return checked(isl_basic_set_remove_dims(result, isl_dim_set, 0, dimension));
}

isl::basic_set shadow_on_parameters(const isl::basic_set& set) {
    const unsigned dimensions = checked_size(isl_basic_set_dim(set.get(), isl_dim_set));
    isl_basic_set* result = isl_basic_set_remove_divs(set.copy());
    result = isl_basic_set_remove_dims(result, isl_dim_set, 0, dimensions);
    return checked(isl_basic_set_params(result));
}

isl::basic_set simplify_within(const isl::basic_set& set, const isl::basic_set& parameters) {
    isl_basic_set* context = isl_basic_set_universe(isl_basic_set_get_space(set.get()));
    context = isl_basic_set_intersect_params(context, parameters.copy());
    isl_basic_set* result =
        isl_basic_set_gist(isl_basic_set_remove_redundancies(set.copy()), context);
    return checked(isl_basic_set_remove_divs(result));
}

isl::basic_set flat_product(const isl::basic_set& a, const isl::basic_set& b) {
    return checked(isl_basic_set_flat_product(a.copy(), b.copy()));
}

isl::basic_set as_tuple(const isl::basic_set& parameters) {
    return checked(isl_basic_set_from_params(parameters.copy()));
}

std::string to_text(const isl::map& map) {
    std::ostringstream text;
    text << checked(isl_map_drop_unused_params(map.copy()));
    return text.str();
}

}  // namespace gpupart::analysis
