"""Kernels of grid-stride loops, whose iterations may or may not be independent."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fuzz import expressions as x
from fuzz.draft import CONTINUE, RETURN, assignment
from fuzz.expressions import Expr, literal
from fuzz.statements import Statements
from fuzz.subscripts import built_in


def depends_on_grid(lines: Sequence[str]) -> bool:
    return any(re.search(r"blockIdx|gridDim", line) for line in lines)


class Strides(Statements):
    def next_stage(self) -> None:
        """Ends what is open, and stores in another loop or in a section for the first threads."""
        draft = self.draft
        while len(draft.scopes) > 1:
            draft.close()
        if self.chance(0.7):
            self.strided_prologue()
        else:
            first = built_in("blockIdx") * built_in("blockDim") + built_in("threadIdx")
            index = draft.declare(self.int_type(), first, "i")
            end = self.launch_value(self.random.choice(["small", "small", "long"]))
            test = x.compare(index, "<", end) if self.chance(0.6) else x.compare(index, "==", 0)
            draft.open(f"if ({test.cuda})", f"if {test.python}")
            draft.axes = [(index, end)]
            draft.scopes[-1] = replace(draft.scope, values=(index,), distinct=(index,))
        self.store()

    def strided_prologue(self) -> None:
        """Opens a loop. Each way to make iterations depend on each other has a small chance."""
        draft, r = self.draft, self.random
        block, thread = built_in("blockIdx"), built_in("threadIdx")
        size, blocks = built_in("blockDim"), built_in("gridDim")
        if self.chance(0.3):
            type = self.int_type()
            block, size, blocks = (x.cast(type, value) for value in (block, size, blocks))
        start, stride = block * size + thread, size * blocks
        if self.chance(0.2):
            scale = self.launch_value("small")
            start, stride = start * scale, stride * scale
        if self.chance(0.2):
            start = start + self.launch_value("offset")
        if self.chance(0.08):
            stride = r.choice([stride + 1, stride * 2, self.launch_value("threads")])
        if self.chance(0.4):
            stride = draft.declare(self.int_type(), stride)

        # An index that ends near the limit of a type overflows under a wider grid, if not before.
        base = self.launch_value("huge") - 200 if self.chance(0.15) else literal(0)
        length, type = self.launch_value("long"), self.int_type()
        if self.chance(0.15):
            k = draft.declare(type, base + length - 1 - start, "k")
            test, steps = x.compare(k, ">=", base), [assignment(k, k - stride)]
        else:
            k = draft.declare(type, base + start, "k")
            test = x.compare(k, r.choice(["<", "<", "<="]), base + length)
            steps = [assignment(k, k + stride)]
        if self.chance(0.25):
            guard = test if self.chance(0.6) else x.compare(k, "<", self.launch_value("long"))
            draft.open(f"if (!({guard.cuda}))", f"if not {guard.python}")
            draft.statement(RETURN)
            draft.close()
        extras: list[Expr] = []
        if self.chance(0.2):
            second = draft.declare(self.int_type(), start * 2)
            steps.append(assignment(second, second + stride * r.choice([2, 2, 2, 1])))
            extras.append(second)

        draft.offer(values=start, distinct=start)  # For any steps after the loop.
        if not draft.mentions("sum"):
            draft.write("unsigned sum = 1;")
        draft.open_loop(r.choices(["for", "while", "do"], [8, 3, 0.5])[0], test, steps)
        index = draft.declare(self.int_type(), k - base, "i")
        draft.write(f"{'sum +=' if self.chance(0.08) else 'unsigned sum ='} {index.cuda};")
        draft.axes = [(k - base, length)]
        # Places that only the iterations of one thread share, under the right grid.
        if self.chance(0.3):
            threads = self.launch_value("threads")
            extras.append(r.choice([index % threads, index + threads, index - threads]))
        exits = draft.scope.exits
        if CONTINUE in exits and self.chance(0.9):
            exits = (CONTINUE,)
        values = (*extras, index)
        draft.scopes[-1] = replace(draft.scope, values=values, distinct=values, exits=exits)
