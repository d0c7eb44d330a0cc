#include "tool/frontend/kernels.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/IR/Module.h>

#include <cassert>
#include <list>
#include <map>

#include "analysis/kernel_analysis.h"
#include "analysis/survey/recursion.h"
#include "analysis/survey/scopes.h"
#include "tool/frontend/block_loop.h"
#include "tool/frontend/cloner.h"
#include "tool/frontend/early_start.h"
#include "tool/frontend/external_functions.h"
#include "tool/frontend/host_names.h"
#include "tool/frontend/launches.h"
#include "tool/frontend/names.h"
#include "tool/frontend/rejected_code.h"
#include "tool/frontend/undefined_constants.h"
#include "tool/frontend/unseen_calls.h"
#include "tool/frontend/view_use.h"
#include "tool/frontend/widenings.h"
#include "tool/stored_values.h"

namespace gpupart::tool {
namespace {

using clang::FunctionDecl;

/// A kernel for which it is still to be decided whether it is split.
struct Candidate {
    const FunctionDecl* declaration;
    Kernel kernel;
    std::vector<Requirement> rejected_code;
    analysis::StoredIntegers integers = analysis::StoredIntegers::all;
};

class Decider {
public:
    explicit Decider(const ParsedFile& file)
        : file_(file),
          source_(file.source),
          declarations_(index_declarations(file.ast, source_)),
          cloner_(source_, declarations_),
          binder_(source_, declarations_) {}

    std::vector<Kernel> run(std::vector<DeviceFunction>& functions) {
        std::vector<Candidate> found = find_kernels();
        std::list<Candidate> candidates(std::move_iterator(found.begin()),
                                        std::move_iterator(found.end()));
        expose_variables();
        const ExternalFunctions external(file_);
        if (candidates.empty() && external.empty()) return {};
        // A build leaves this to the link, which sees the whole program.
        const std::optional<Requirement> unseen_call =
            file_.pass.gives_verdicts ? find_unseen_call(file_.ast, source_) : std::nullopt;
        analysis::note_system_scopes(file_.module);
        analysis::add_copies_of_recursive_functions(file_.module);
        const analysis::ModuleAnalysis module(file_.module);
        functions = external.describe(module);
        llvm::MapVector<const FunctionDecl*, std::vector<Candidate*>> to_split, at_home;
        // A kernel's fallback is a candidate too, which comes right after it.
        for (auto next = candidates.begin(); next != candidates.end(); ++next) {
            Candidate& candidate = *next;
            Candidate fallback = candidate;
            Kernel& kernel = candidate.kernel;
            const FunctionDecl& pattern = pattern_of(*candidate.declaration);
            analyze(module, *candidate.declaration, candidate.integers, kernel);
            blame_rejected_code(candidate.rejected_code, kernel);
            name_for_host(file_, binder_, *candidate.declaration,
                          declarations_.managed.redirected_by(pattern), kernel);
            cloner_.add_requirements(pattern, kernel.requirements);
            if (unseen_call) kernel.requirements.push_back(*unseen_call);
            (kernel.stays_home() ? at_home : to_split)[&pattern].push_back(&candidate);
            if (const auto integers = integers_of_fallback(kernel)) {
                fallback.integers = *integers;
                candidates.insert(std::next(next), std::move(fallback));
            }
        }
        for (const auto& [pattern, instances] : to_split) plan_for_view(*pattern, instances);
        for (const auto& [pattern, instances] : to_split) clone(*pattern, instances);
        // A kernel that stays on one GPU is cloned only to find its further obstacles. That comes
        // last, so that it does not use up the names of the real clones.
        for (const auto& [pattern, instances] : at_home) try_clone(*pattern, instances);

        std::vector<Kernel> kernels;
        kernels.reserve(candidates.size());
        for (Candidate& candidate : candidates) {
            Kernel& kernel = kernels.emplace_back(std::move(candidate.kernel));
            assert(kernel.arrays.size() == kernel.analysis.arrays.size());
            assert(kernel.stays_home() || (kernel.spelling && !kernel.spelling->clone.empty()));
            if (kernel.loop_edits.empty()) kernel.analysis.loop.reset();
            if (kernel.stays_home()) at_home_.insert(candidate.declaration->getCanonicalDecl());
            if (candidate.integers == analysis::StoredIntegers::all) continue;
            Kernel fallback = std::move(kernel);
            kernels.pop_back();
            add_fallback(kernels.back(), std::move(fallback));
        }
        return kernels;
    }

    std::vector<Edit> launch_edits() const {
        return rewrite_launches(source_, declarations_, [&](const FunctionDecl& kernel) {
            return at_home_.count(kernel.getCanonicalDecl()) != 0;
        });
    }

    /// A kernel may be given a pointer to one of them without naming it.
    std::vector<std::string> managed_variables() const {
        std::vector<std::string> calls;
        for (const clang::VarDecl* variable : declarations_.managed.defined) {
            if (std::string call = managed_registration(*variable, -1); !call.empty())
                calls.push_back(std::move(call));
        }
        return calls;
    }

    std::vector<UnusedTemplate> unused_templates() const {
        std::vector<UnusedTemplate> unused;
        const auto is_defined = [](const FunctionDecl* instance) { return instance->isDefined(); };
        for (const FunctionDecl* pattern : declarations_.kernel_templates)
            if (llvm::none_of(pattern->getDescribedFunctionTemplate()->specializations(),
                              is_defined))
                unused.push_back({display_name(*pattern), source_.place(pattern->getLocation())});
        return unused;
    }

private:
    /// Clang trusts a static variable's initialiser unless it sees the host use the variable, which
    /// `#ifndef __CUDA_ARCH__` hides. nvcc loads the value.
    void expose_variables() const {
        for (llvm::GlobalVariable& global : file_.module.globals()) {
            const auto* variable =
                llvm::dyn_cast_or_null<clang::VarDecl>(file_.declaration_of(global.getName()));
            if (!variable || global.isExternallyInitialized() || variable->isStaticLocal() ||
                variable->getType().isConstant(file_.ast)) {
                continue;
            }
            if (variable->hasAttr<clang::CUDAConstantAttr>() ||
                variable->hasAttr<clang::CUDADeviceAttr>()) {
                global.setExternallyInitialized(true);
                global.setConstant(false);
            }
        }
    }

    std::vector<Candidate> find_kernels() const {
        std::vector<Candidate> candidates;
        for (const llvm::Function& function : file_.module) {
            if (function.isDeclaration()) continue;
            const auto* declaration =
                llvm::dyn_cast_or_null<FunctionDecl>(file_.declaration_of(function.getName()));
            if (!declaration || !declaration->hasAttr<clang::CUDAGlobalAttr>()) continue;
            if (const FunctionDecl* defined = declaration->getDefinition()) declaration = defined;
            Kernel kernel;
            kernel.name = display_name(*declaration);
            kernel.identifier = declaration->getNameAsString();
            kernel.symbol = function.getName().str();
            kernel.place = source_.place(pattern_of(*declaration).getLocation());
            candidates.push_back({declaration, std::move(kernel), rejected_code_in(function)});
        }
        llvm::stable_sort(candidates, [&](const Candidate& a, const Candidate& b) {
            return source_.manager().isBeforeInTranslationUnit(
                pattern_of(*a.declaration).getLocation(), pattern_of(*b.declaration).getLocation());
        });
        return candidates;
    }

    void analyze(const analysis::ModuleAnalysis& module, const FunctionDecl& declaration,
                 analysis::StoredIntegers integers, Kernel& kernel) const {
        llvm::Function* function = file_.module.getFunction(kernel.symbol);
        if (!function || function->arg_size() != declaration.getNumParams())
            return kernel.requirements.push_back({Need::parameter_layout, {}, kernel.place});
        for (const clang::VarDecl* constant : undefined_constants(declaration))
            kernel.requirements.push_back({Need::undefined_constant,
                                           analysis::quoted(constant->getNameAsString()),
                                           source_.place(constant->getLocation())});
        analysis::Options options;
        options.local_name = [&](const std::string& symbol, const std::string& name) {
            const auto* owner = llvm::dyn_cast_or_null<FunctionDecl>(file_.declaration_of(symbol));
            return owner && owner->isDefined() ? describe_local(*owner, name) : "'" + name + "'";
        };
        options.ieee_floats = file_.pass.ieee_floats;
        options.optimised = file_.pass.optimised;
        options.gives_verdicts = file_.pass.gives_verdicts;
        options.field_name = [&](analysis::ParameterField field) {
            return field_at(declaration, field).name;
        };
        options.stored_name = [&](const auto& arrays, analysis::MemoryPlace place) {
            return stored_field(file_, declaration, arrays, place).name;
        };
        options.stored_integers = integers;
        kernel.analysis = module.analyze(*function, options);
        const auto place = [&](const analysis::InlineStack& where) {
            return source_.place(where).value_or(kernel.place);
        };
        const auto finding = [&](const analysis::Remark& remark) {
            return Finding{remark.kind, remark.message, remark.advice, place(remark.where)};
        };
        add_requirements(kernel);
        if (const auto& loop = kernel.analysis.loop) kernel.loop_place = place(loop->where);
        for (const analysis::AccessGroup& group : kernel.analysis.groups.groups)
            kernel.group_places.push_back(place(group.where));
        for (const analysis::Remark& hindrance : kernel.analysis.loop_hindrances)
            kernel.loop_hindrances.push_back(finding(hindrance));
        kernel.widenings = widenings_of(source_, kernel);
    }

    /// Gives the analysis's requirements their places. If a library's call has inline assembly, the
    /// user can only replace the whole call, so all else in it is a part of that.
    void add_requirements(Kernel& kernel) const {
        std::map<std::pair<std::string, unsigned>, std::vector<std::size_t>> library_calls;
        for (const auto& [need, subject, where, part_of] : kernel.analysis.requirements) {
            const Place place = source_.place(where).value_or(kernel.place);
            if (!part_of && !where.empty() && !source_.place(analysis::InlineStack{where.front()}))
                library_calls[{file_and_line(place), place.column}].push_back(
                    kernel.requirements.size());
            kernel.requirements.push_back({need, subject, place, part_of});
        }
        for (const auto& [call, members] : library_calls) {
            const auto assembly = llvm::find_if(members, [&](std::size_t i) {
                return kernel.requirements[i].need == Need::inline_assembly;
            });
            for (const std::size_t i : members)
                if (assembly != members.end() && i != *assembly)
                    kernel.requirements[i].part_of = Need::inline_assembly;
        }
    }

    void plan_for_view(const FunctionDecl& pattern, llvm::ArrayRef<Candidate*> instances) {
        std::vector<Kernel*> kernels;
        for (Candidate* instance : instances) {
            Kernel& kernel = *kernels.emplace_back(&instance->kernel);
            if (wants_system_scope(kernel))
                cloner_.ask_for_system_scope(pattern, kernel.analysis.view->device_scoped);
        }
        cloner_.redirect(pattern,
                         redirect_variables(file_, declarations_.managed, pattern, kernels));
    }

    /// Records in each instantiation whether it can have a clone, and of which kind.
    std::optional<Clone> try_clone(const FunctionDecl& pattern,
                                   llvm::ArrayRef<Candidate*> instances) {
        std::vector<analysis::InlineStack> grid_reads;
        unsigned thread_axes = 0;
        for (const Candidate* instance : instances) {
            llvm::append_range(grid_reads, instance->kernel.analysis.grid_reads);
            thread_axes |= instance->kernel.analysis.thread_axes;
        }
        std::optional<Clone> clone = cloner_.clone(pattern, grid_reads, thread_axes);
        for (Candidate* instance : instances) {
            Kernel& kernel = instance->kernel;
            kernel.tested_axes = clone && !clone->whole_grid ? thread_axes : 0;
            if (clone)
                kernel.whole_grid = clone->whole_grid;
            else
                kernel.requirements.push_back({Need::cannot_clone, {}, kernel.place});
        }
        return clone;
    }

    void clone(const FunctionDecl& pattern, llvm::ArrayRef<Candidate*> instances) {
        const std::optional<Clone> clone = try_clone(pattern, instances);
        if (!clone) return;
        for (Candidate* instance : instances) {
            Kernel& kernel = instance->kernel;
            judge_system_scope(source_, *clone, kernel);
            if (!kernel.spelling || kernel.stays_home()) continue;
            kernel.spelling->clone = spell_clone(pattern, *clone, *instance);
            kernel.may_start_early =
                !kernel.needs_view() && may_start_early(*instance->declaration, kernel.analysis);
            llvm::append_range(kernel.edits, clone->edits);
        }
        if (!clone->whole_grid) clone_loop(pattern, *clone, instances);
        for (Candidate* instance : instances) clone_passes(pattern, *clone, *instance);
    }

    void clone_passes(const FunctionDecl& pattern, const Clone& first_clone, Candidate& instance) {
        Kernel& kernel = instance.kernel;
        const std::optional<analysis::StridedLoop>& loop = kernel.analysis.loop;
        if (!loop || !loop->carried || !kernel.spelling) return;
        const std::optional<PassText> text =
            pass_text(source_, *instance.declaration, *loop->carried, loop->axis);
        const std::optional<Clone> clone =
            text ? cloner_.pass_clone(first_clone.name, *text, loop->axis) : std::nullopt;
        if (!text || !clone) return;
        kernel.spelling->loop_clone = spell_clone(pattern, *clone, instance);
        kernel.loop_edits = clone->edits;
        kernel.state_words = text->state_words;
    }

    /// The instantiations that have a strided loop share one clone for it.
    void clone_loop(const FunctionDecl& pattern, const Clone& offset_clone,
                    llvm::ArrayRef<Candidate*> instances) {
        std::vector<LoopInstance> loops;
        for (const Candidate* instance : instances)
            if (const auto& loop = instance->kernel.analysis.loop; loop && !loop->carried)
                loops.push_back({instance->declaration, &*loop});
        const std::optional<BlockLoop> loop = block_loop(pattern, loops);
        const std::optional<Clone> clone =
            loop ? cloner_.loop_clone(pattern, offset_clone.name, *loop) : std::nullopt;
        for (Candidate* instance : instances) {
            Kernel& kernel = instance->kernel;
            if (!clone || !kernel.analysis.loop || kernel.analysis.loop->carried ||
                !kernel.spelling)
                continue;
            kernel.spelling->loop_clone = spell_clone(pattern, *clone, *instance);
            kernel.loop_edits = clone->edits;
        }
    }

    std::string spell_clone(const FunctionDecl& pattern, const Clone& clone,
                            const Candidate& instance) const {
        Speller speller(file_.ast);
        std::string name = speller.scope(pattern) + clone.name;
        if (!pattern.getDescribedFunctionTemplate()) return name;
        return name + speller.template_arguments(*instance.declaration);
    }

    const ParsedFile& file_;
    const UserSource& source_;
    const Declarations declarations_;
    Cloner cloner_;
    LambdaBinder binder_;
    std::set<const FunctionDecl*> at_home_;
};

}  // namespace

Translation decide_kernels(const ParsedFile& file) {
    Decider decider(file);
    Translation result;
    result.kernels = decider.run(result.functions);
    result.has_private_addresses = has_private_addresses(file.module);
    result.launch_edits = decider.launch_edits();
    result.unused_templates = decider.unused_templates();
    result.managed_variables = decider.managed_variables();
    result.files = file.source.files();
    result.macros = file.source.macros();
    result.early_macros = file.source.early_macros();
    result.architecture = file.pass.architecture;
    return result;
}

}  // namespace gpupart::tool
