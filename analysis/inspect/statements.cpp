#include "analysis/inspect/statements.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include "analysis/inspect/variables.h"
#include "runtime/common/strings.h"

namespace gpupart::analysis {
namespace {

using common::concat;
using llvm::BasicBlock;
using llvm::Loop;

bool mentions(const Statements& statements, llvm::StringRef text) {
    return llvm::any_of(statements, [text](const Statement& each) {
        return llvm::StringRef(each.text).contains(text) || mentions(each.body, text);
    });
}

class Writer {
public:
    Writer(llvm::ArrayRef<Mark> marks, const Slice& slice, const Flow& flow, Operations& operations,
           const KnownValues& known, Inspector& inspector)
        : marks_(marks),
          slice_(slice),
          flow_(flow),
          known_(known),
          inspector_(inspector),
          variables_(slice, flow, operations, inspector) {}

    void run(const std::vector<Array>& arrays) {
        constexpr const char* kinds[] = {" reads", " writes", "", " updates"};
        Statements markers, body;
        for (const Mark& mark : marks_) {
            const InspectedAccess& access = inspector_.accesses[mark.bitmap];
            markers_.push_back(
                variables_.new_name(arrays[access.array].name + kinds[int(access.kind)]));
            markers.push_back(
                {concat("inspect::Marks ", markers_.back(), "(job.bitmaps[", mark.bitmap, "]);")});
        }
        arrange();
        write(flow_.order.front(), body);

        Statements& out = inspector_.body = std::move(variables_.preamble);
        if (mentions(body, "checks.")) out.push_back({"inspect::Checks checks(job.failed);"});
        if (mentions(body, "fuel.")) out.push_back({"inspect::Fuel fuel(job.failed);"});
        llvm::append_range(out, markers);
        llvm::append_range(out, body);
    }

private:
    const Loop* loop_of(const BasicBlock* basic_block) const {
        return flow_.loops.getLoopFor(basic_block);
    }

    /// Where the ways from a basic block lead in the slice. Null stands for the end.
    BasicBlocks targets(const BasicBlock* from) const {
        BasicBlocks found;
        for (const BasicBlock* next : llvm::successors(from)) found.insert(slice_.next_from(next));
        if (found.empty()) found.insert(nullptr);
        assert(found.size() == 1 || slice_.branches.contains(from));
        return found;
    }

    /// Whether all ways from `start` lead to `goal` before the loop around that repeats.
    bool always_leads(const BasicBlock* start, const BasicBlock* goal) const {
        const Loop* loop = loop_of(goal);
        BasicBlocks seen;
        seen.insert(start);
        for (std::size_t i = 0; i < seen.size(); i++) {
            for (const BasicBlock* next : targets(seen[i])) {
                if (!next || (loop && (next == loop->getHeader() || !loop->contains(next))))
                    return false;
                if (next != goal) seen.insert(next);
            }
        }
        return true;
    }

    /// Finds the basic blocks that do not stand inside a branch, and what each comes after.
    void arrange() {
        llvm::DenseMap<const BasicBlock*, unsigned> ways_in;
        for (const BasicBlock* each : flow_.order)
            if (slice_.basic_blocks.contains(each))
                for (const BasicBlock* next : targets(each)) ways_in[next]++;
        for (const BasicBlock* each : llvm::drop_begin(flow_.order)) {
            if (!slice_.basic_blocks.contains(each) || flow_.loops.isLoopHeader(each)) continue;
            const BasicBlock* above = each;
            do {
                above = flow_.dominators.getNode(above)->getIDom()->getBlock();
            } while (!slice_.basic_blocks.contains(above));
            const auto left = flow_.loops_left(&above->back(), each);
            if (left.empty() && ways_in[each] == 1) continue;
            if (!left.empty()) above = left.back()->getHeader();
            (left.empty() ? after_branch_ : after_loop_)[above].push_back(each);
            flags_[each] = always_leads(above, each) ? "" : variables_.new_name("reached");
        }
    }

    void declare_flags(llvm::ArrayRef<const BasicBlock*> followers, Statements& out) {
        for (const BasicBlock* each : followers) {
            if (!flags_[each].empty()) out.push_back({"bool " + flags_[each] + " = false;"});
            variables_.declare_phis(each, out);
        }
    }

    void write_flagged(llvm::ArrayRef<const BasicBlock*> followers, Statements& out) {
        for (const BasicBlock* each : followers) {
            Statements body;
            write(each, flags_[each].empty() ? out : body);
            if (!flags_[each].empty()) write_if(flags_[each], std::move(body), {}, out);
        }
    }

    static void write_if(const std::string& test, Statements yes, Statements no, Statements& out) {
        if (yes.empty() && no.empty()) return out.push_back({"(void)" + as_operand(test) + ";"});
        if (yes.empty()) return out.push_back({"if (!" + as_operand(test) + ")", std::move(no)});
        out.push_back({"if (" + test + ")", std::move(yes)});
        if (!no.empty()) out.push_back({"else", std::move(no)});
    }

    void write(const BasicBlock* basic_block, Statements& out) {
        variables_.compute(basic_block, out);
        for (const auto& [mark, marker] : llvm::zip(marks_, markers_)) {
            if (mark.place != basic_block) continue;
            std::string offset = variables_.use(mark.pointer);
            if (mark.offset != 0) offset = as_operand(offset) + " + " + literal(mark.offset, 64);
            out.push_back({concat(marker, ".add(", offset, ", ", mark.size, ");")});
        }
        const std::vector<const BasicBlock*> followers = after_branch_.lookup(basic_block);
        declare_flags(followers, out);
        write_branch(basic_block, out);
        write_flagged(followers, out);
    }

    void write_branch(const BasicBlock* from, Statements& out) {
        if (!slice_.branches.contains(from) || !known_.follows(from)) {
            // The way that may repeat the loop comes last, since it does not come back.
            auto ways = targets(from).takeVector();
            std::stable_partition(ways.begin(), ways.end(),
                                  [this](const BasicBlock* to) { return flags_.count(to) != 0; });
            for (const BasicBlock* to : ways) write_edge(from, to, out);
            return;
        }
        const std::string condition = variables_.use(condition_of(*from));
        if (const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&from->back()))
            return write_switch(*choice, as_operand(condition), out);
        Statements ways[2];
        const BasicBlocks to = targets(from);
        for (const auto& [target, way] : llvm::zip(to, ways)) write_edge(from, target, way);
        if (to.size() == 1) {
            write_if(condition, {}, {}, out);
            return llvm::append_range(out, ways[0]);
        }
        write_if(condition, std::move(ways[0]), std::move(ways[1]), out);
    }

    void write_switch(const llvm::SwitchInst& choice, const std::string& value, Statements& out) {
        const BasicBlock* otherwise = slice_.next_from(choice.getDefaultDest());
        for (const BasicBlock* to : targets(choice.getParent())) {
            std::vector<std::string> tests;
            for (const auto& entry : choice.cases()) {
                const BasicBlock* target = slice_.next_from(entry.getCaseSuccessor());
                if (to == otherwise ? target != to : target == to)
                    tests.push_back(value + (to == otherwise ? " != " : " == ") +
                                    variables_.use(entry.getCaseValue()));
            }
            if (tests.empty()) write_if(value, {}, {}, out);
            Statements way;
            write_edge(choice.getParent(), to, tests.empty() ? out : way);
            if (!tests.empty())
                write_if(llvm::join(tests, to == otherwise ? " && " : " || "), std::move(way), {},
                         out);
        }
    }

    void write_edge(const BasicBlock* from, const BasicBlock* to, Statements& out) {
        if (!to) return;
        variables_.pass(from, to, out);
        if (const auto flag = flags_.find(to); flag != flags_.end()) {
            if (!flag->second.empty()) out.push_back({flag->second + " = true;"});
        } else if (!flow_.loops.isLoopHeader(to)) {
            write(to, out);
        } else if (const Loop* loop = loop_of(to); !loop->contains(from)) {
            write_loop(loop, out);
        } else if (known_.repeats(loop)) {
            out.push_back({concat("if (!fuel.lasts(inspect::Fuel::",
                                  known_.is_sure(loop) ? "sure" : "unsure", ")) return;")});
            out.push_back({"continue;"});
        }
    }

    void write_loop(const Loop* loop, Statements& out) {
        const std::vector<const BasicBlock*> followers = after_loop_.lookup(loop->getHeader());
        declare_flags(followers, out);
        if (known_.repeats(loop)) {
            Statements body;
            write(loop->getHeader(), body);
            if (body.back().text != "continue;") body.push_back({"break;"});
            out.push_back({"for (;;)", std::move(body)});
        } else {
            write(loop->getHeader(), out);
        }
        write_flagged(followers, out);
    }

    const llvm::ArrayRef<Mark> marks_;
    const Slice& slice_;
    const Flow& flow_;
    const KnownValues& known_;
    Inspector& inspector_;
    Variables variables_;
    std::vector<std::string> markers_;
    /// The basic blocks that come after a branch, and after the loop that has this header.
    llvm::DenseMap<const BasicBlock*, std::vector<const BasicBlock*>> after_branch_, after_loop_;
    /// The flags of those. One that is always reached has an empty name.
    std::map<const BasicBlock*, std::string> flags_;
};

}  // namespace

void write_statements(llvm::ArrayRef<Mark> marks, const Slice& slice, const Flow& flow,
                      Operations& operations, const KnownValues& known,
                      const std::vector<Array>& arrays, Inspector& inspector) {
    Writer(marks, slice, flow, operations, known, inspector).run(arrays);
}

}  // namespace gpupart::analysis
